// Orders each column so that few edges cross, and then places it so that edges run level.

export const NODE_HEIGHT = 56;
export const ROW_GAP = 20;
const LANE_HEIGHT = 10;
const SWEEPS = 6;

const room = (slot) => (slot.node ? NODE_HEIGHT + ROW_GAP : LANE_HEIGHT);
const mean = (slots) => slots.reduce((sum, { y }) => sum + y, 0) / slots.length;

/** Gives each slot its `y`, that of its middle. */
export function intoRows(columns, paths) {
  for (const slot of columns.flat()) Object.assign(slot, { left: [], right: [], y: 0 });
  for (const { slots } of paths) {
    for (let at = 1; at < slots.length; at++) {
      if (slots[at].left.includes(slots[at - 1])) continue;
      slots[at].left.push(slots[at - 1]);
      slots[at - 1].right.push(slots[at]);
    }
  }
  for (const column of columns) settle(column, () => 0);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const reorders = sweep < SWEEPS - 2;
    for (const column of columns) follow(column, "left", reorders);
    for (const column of columns.toReversed()) follow(column, "right", reorders);
  }
  for (const column of columns) follow(column, "left", false);
}

function follow(column, side, reorders) {
  for (const slot of column) slot.wanted = slot[side].length ? mean(slot[side]) : slot.y;
  if (reorders) column.sort((a, b) => a.wanted - b.wanted);
  settle(column, ({ wanted }) => wanted);
}

/** As near to what each wants as their order allows: neighbours that would overlap move as one. */
function settle(column, wanted) {
  const groups = [];
  let filled = 0;
  for (const slot of column) {
    slot.offset = filled + room(slot) / 2;
    filled += room(slot);
    const group = { count: 1, sum: wanted(slot) - slot.offset };
    while (groups.length && groups.at(-1).sum / groups.at(-1).count > group.sum / group.count) {
      const above = groups.pop();
      group.count += above.count;
      group.sum += above.sum;
    }
    groups.push(group);
  }
  let at = 0;
  for (const { count, sum } of groups) {
    for (const slot of column.slice(at, (at += count))) slot.y = slot.offset + sum / count;
  }
}
