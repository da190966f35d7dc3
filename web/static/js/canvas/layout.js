// Where everything goes. Each connected part is laid out left to right, and the parts are packed.

import { intoColumns } from "./columns.js";
import { components, edgeKey } from "./graph.js";
import { intoRows, NODE_HEIGHT, ROW_GAP } from "./rows.js";

const COLUMN_GAP = 56;
const WIDEST_GAP = 500;
const PART_GAP = 40;
const NARROWEST = 760;
const CAPTION_HEIGHT = 24;
const TIERS = ["Bronze", "Silver", "Gold"];

const widthOf = (nodes) => Math.min(280, Math.max(168, ...nodes.map(({ name }) => 48 + 7.5 * name.length)));
const groupOf = ({ tier, kind }) => (tier ? `${tier} datasets` : `${kind}s`);

/** Equal shapes have equal layouts. A tier counts only where it chooses a node's group. */
export function shapeOf({ nodes, edges }) {
  const joined = new Set(edges.flatMap(({ source, target }) => [source, target]));
  return [...nodes.map((node) => (joined.has(node.id) ? node.id : node.id + groupOf(node))), ...edges.map(edgeKey)].join();
}

/** `boxes` by node id, `routes` by edge key (points, in pairs that a curve joins), and `captions`. */
export function layOut(graph) {
  const parts = components(graph);
  const flows = parts.filter(({ edges }) => edges.length).sort((a, b) => b.nodes.length - a.nodes.length).map(flow);
  const lone = parts.filter(({ edges }) => !edges.length).map(({ nodes }) => nodes[0]);
  lone.sort((a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier));
  const width = Math.max(NARROWEST, Math.sqrt(lone.length) * 160, ...flows.map((each) => each.width));
  return packed([...flows, ...[...Map.groupBy(lone, groupOf)].map(([caption, nodes]) => grid(caption, nodes, width))]);
}

/** Edges that climb far need more room, or they would run together as one upright line. */
function gapAfter(column) {
  const climbs = column.flatMap(({ y, right }) => right.map((next) => Math.abs(next.y - y)));
  return Math.round(COLUMN_GAP + Math.min(WIDEST_GAP, climbs.reduce((sum, each) => sum + each, 0) / 200));
}

function flow(part) {
  const { columns, paths } = intoColumns(part);
  intoRows(columns, paths);
  const heights = columns.flat().map(({ y }) => y);
  const [top, bottom] = [heights.reduce((a, b) => Math.min(a, b)), heights.reduce((a, b) => Math.max(a, b))];
  const gaps = columns.map(gapAfter);
  let x = 0;
  for (const [at, column] of columns.entries()) {
    const width = widthOf(column.flatMap(({ node }) => node ?? []));
    for (const slot of column) Object.assign(slot, { x, width, y: Math.round(slot.y - top) });
    x += width + gaps[at];
  }
  const route = ({ edge, slots, backwards }) => {
    const points = slots.flatMap((slot) => [slot.x, slot.x + slot.width].map((at) => [at, slot.y + NODE_HEIGHT / 2])).slice(1, -1);
    return [edgeKey(edge), backwards ? points.reverse() : points];
  };
  return { width: x - COLUMN_GAP, height: bottom - top + NODE_HEIGHT, boxes: columns.flat().filter(({ node }) => node), routes: paths.map(route) };
}

function grid(caption, nodes, room) {
  const width = widthOf(nodes);
  const across = Math.min(nodes.length, Math.floor((room + ROW_GAP) / (width + ROW_GAP)));
  const boxes = nodes.map((node, at) => ({
    node,
    width,
    x: (at % across) * (width + ROW_GAP),
    y: CAPTION_HEIGHT + Math.floor(at / across) * (NODE_HEIGHT + ROW_GAP),
  }));
  return { caption, width: across * (width + ROW_GAP) - ROW_GAP, height: boxes.at(-1).y + NODE_HEIGHT, boxes, routes: [] };
}

/** One below the other, and in several stacks once that would be much taller than a screen is. */
function packed(blocks) {
  const area = blocks.reduce((sum, { width, height }) => sum + width * (height + PART_GAP), 0);
  const widest = Math.max(0, ...blocks.map(({ width }) => width));
  const tallest = Math.max(1200, widest, Math.sqrt(area));
  const whole = { boxes: new Map(), routes: new Map(), captions: [], width: 0, height: 0 };
  let [stack, bottom, left, top, last] = [0, 0, 0, 0, null];
  for (const block of blocks) {
    const beside = last?.caption && left + last.width + PART_GAP; // groups of unlinked nodes share a row
    if (beside && beside + block.width <= stack + Math.max(widest, NARROWEST)) left = beside;
    else {
      if (bottom && bottom + block.height > tallest) [stack, bottom] = [whole.width + 2 * PART_GAP, 0];
      [left, top] = [stack, bottom];
    }
    for (const { node, x, y, width } of block.boxes) whole.boxes.set(node.id, { x: x + left, y: y + top, width, height: NODE_HEIGHT });
    for (const [key, points] of block.routes) whole.routes.set(key, points.map(([x, y]) => [x + left, y + top]));
    if (block.caption) whole.captions.push({ text: `Unlinked ${block.caption}`, x: left, y: top });
    whole.width = Math.max(whole.width, left + block.width);
    whole.height = Math.max(whole.height, top + block.height);
    bottom = Math.max(bottom, top + block.height + PART_GAP);
    last = block;
  }
  return whole;
}
