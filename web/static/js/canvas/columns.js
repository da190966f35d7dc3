// Puts each node of a connected graph in a column, so that edges lead to the right.

const CROWD = 16; // a node with more edges than this on one side spreads them over several columns

/** Slots in columns, and for each edge the slots that it passes. A slot with no `node` is a lane for edges. */
export function intoColumns({ nodes, edges }) {
  const slots = new Map(nodes.map((node) => [node.id, { node, into: [], out: [], column: 0 }]));
  const order = upstreamFirst(nodes, edges).map((id, at) => Object.assign(slots.get(id), { at }));
  const links = edges.map((edge) => {
    const ends = [slots.get(edge.source), slots.get(edge.target)];
    const backwards = ends[0].at > ends[1].at; // a draft, or a sync back to its connection, can close a loop
    const [from, to] = backwards ? ends.reverse() : ends;
    const link = { edge, from, to, backwards, span: 1 };
    from.out.push(link);
    to.into.push(link);
    return link;
  });
  for (const { into, out } of order) {
    spread(into.filter(({ from }) => from.out.length === 1), ({ from }) => from.into.length);
    spread(out.filter(({ to }) => to.into.length === 1), ({ to }) => to.out.length);
  }
  for (const slot of order) slot.column = Math.max(0, ...slot.into.map(({ from, span }) => from.column + span));
  for (const slot of order.toReversed()) {
    if (slot.out.length >= slot.into.length) slot.column = Math.min(...slot.out.map(({ to, span }) => to.column - span));
  }
  const lanes = new Map();
  const paths = links.map((link) => ({ ...link, slots: [link.from, ...lanesOf(link, lanes), link.to] }));
  const byColumn = Map.groupBy([...order, ...lanes.values()], ({ column }) => column);
  return { columns: [...byColumn].sort(([a], [b]) => a - b).map(([, column]) => withLanesInTheMiddle(column)), paths };
}

/** Where nothing else decides the order, a wide fan then lies on both sides of its trunk. */
function withLanesInTheMiddle(column) {
  const nodes = column.filter(({ node }) => node);
  return nodes.toSpliced(nodes.length / 2, 0, ...column.filter(({ node }) => !node));
}

function upstreamFirst(nodes, edges) {
  const leaving = Map.groupBy(edges, ({ source }) => source);
  const targets = new Set(edges.map(({ target }) => target));
  const [seen, finished] = [new Set(), []];
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const { target } of leaving.get(id)?.toReversed() ?? []) visit(target);
    finished.push(id);
  };
  const ids = nodes.map(({ id }) => id).reverse();
  for (const id of [...ids.filter((each) => !targets.has(each)), ...ids]) visit(id);
  return finished.reverse();
}

function spread(links, goesOn) {
  if (links.length <= CROWD) return;
  const stride = links.some(goesOn) ? 2 : 1;
  const rows = Math.max(CROWD / 2, Math.ceil(Math.sqrt(2.4 * stride * links.length)));
  links.forEach((link, at) => (link.span = 1 + stride * Math.floor(at / rows)));
}

/** Long edges share a lane where that cannot mislead: all from one node, or all to one. */
function lanesOf({ from, to }, lanes) {
  const bundle = from.out.length === 1 ? `to ${to.at}` : `from ${from.at}`;
  return Array.from({ length: to.column - from.column - 1 }, (_, step) => {
    const column = from.column + 1 + step;
    const key = `${bundle} ${column}`;
    if (!lanes.has(key)) lanes.set(key, { column });
    return lanes.get(key);
  });
}
