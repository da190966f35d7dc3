// Walking the graph.

export const edgeKey = ({ source, target }) => `${source}>${target}`;

/** `start`, and every id that can be reached from it in these directions. */
export function lineage(edges, start, directions = ["upstream", "downstream"]) {
  const ends = { upstream: ["target", "source"], downstream: ["source", "target"] };
  const reach = ([from, to]) => {
    const leaving = Map.groupBy(edges, (edge) => edge[from]);
    const found = new Set([start]);
    for (const id of found) for (const edge of leaving.get(id) ?? []) found.add(edge[to]);
    return [...found];
  };
  return new Set(directions.flatMap((direction) => reach(ends[direction])));
}

export function subgraph({ nodes, edges }, ids) {
  return { nodes: nodes.filter(({ id }) => ids.has(id)), edges: edges.filter(({ source, target }) => ids.has(source) && ids.has(target)) };
}

/** The parts that no edge joins. */
export function components({ nodes, edges }) {
  const adjacent = new Map(nodes.map(({ id }) => [id, []]));
  for (const { source, target } of edges) {
    adjacent.get(source).push(target);
    adjacent.get(target).push(source);
  }
  const partOf = new Map();
  for (const { id: first } of nodes) {
    if (partOf.has(first)) continue;
    const found = new Set([first]);
    for (const id of found) {
      partOf.set(id, first);
      for (const next of adjacent.get(id)) found.add(next);
    }
  }
  const edgesOf = Map.groupBy(edges, ({ source }) => partOf.get(source));
  return [...Map.groupBy(nodes, ({ id }) => partOf.get(id))].map(([first, own]) => ({ nodes: own, edges: edgesOf.get(first) ?? [] }));
}
