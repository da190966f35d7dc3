// The elements of nodes and edges. Each lives as long as its node does, so it keeps the focus.

import { element } from "../dom.js";
import { edgeKey, lineage } from "./graph.js";

const SVG = "http://www.w3.org/2000/svg";
const LABELLED_EDGES = 12;
const UNITS = [["d", 86_400], ["h", 3600], ["min", 60]];

export const kindName = (kind) => kind[0].toUpperCase() + kind.slice(1).replace("_", " ");

function ago(moment) {
  const seconds = (Date.now() - Date.parse(moment)) / 1000;
  const [unit, length] = UNITS.find(([, each]) => seconds >= each) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
}

function pathThrough(points) {
  const steps = points.map(([x, y], at) => {
    if (at % 2 === 0) return `${at ? "L" : "M"}${x} ${y}`;
    const [fromX, fromY] = points[at - 1];
    const bend = (fromX + x) / 2;
    return `C${bend} ${fromY} ${bend} ${y} ${x} ${y}`;
  });
  const [[before], [x, y]] = points.slice(-2);
  const back = Math.sign(before - x) * 4.5;
  return `${steps.join("")}M${x} ${y}l${back} -3.5M${x} ${y}l${back} 3.5`;
}

function placed(made, { x, y }) {
  Object.assign(made.style, { left: `${x}px`, top: `${y}px` });
  return made;
}

/** Makes `held` have an element in `parent` for just these keys. */
function keep(held, keys, parent, make) {
  for (const [key, old] of held) {
    if (keys.has(key)) continue;
    old.remove();
    held.delete(key);
  }
  for (const key of keys.keys()) if (!held.has(key)) held.set(key, parent.appendChild(make(key)));
}

export class Drawing {
  nodes = new Map();
  #edges = new Map();
  #written = new WeakMap();

  constructor(world, glyph) {
    Object.assign(this, { world, glyph });
  }

  place(layout) {
    const [edges, , nodes] = this.world.children;
    this.layout = layout;
    keep(this.nodes, layout.boxes, nodes, (id) => {
      const made = Object.assign(element("button", "node"), { tabIndex: -1 });
      made.dataset.node = id;
      return made;
    });
    keep(this.#edges, layout.routes, edges, () => document.createElementNS(SVG, "path"));
    for (const [id, box] of layout.boxes) placed(this.nodes.get(id), box).style.width = `${box.width}px`;
    for (const [key, points] of layout.routes) this.#edges.get(key).setAttribute("d", pathThrough(points));
  }

  /** `hits` holds the ids that a search found, if there is one. */
  show({ nodes, edges }, selected, hits) {
    const related = this.nodes.has(selected) ? lineage(edges, selected) : null;
    const busy = new Set(nodes.filter(({ tone }) => tone === "busy").map(({ id }) => id));
    for (const node of nodes) {
      const button = this.#write(this.nodes.get(node.id), node);
      const found = hits ? (hits.has(node.id) ? "match" : "missed") : "";
      button.className = `node ${node.kind} ${node.presence} ${node.tone} ${found} ${node.enabled === false ? "off" : ""}`;
      button.ariaPressed = node.id === selected;
    }
    for (const edge of edges) {
      const ends = [edge.source, edge.target];
      const lit = related && (ends.every((id) => related.has(id)) ? "lit" : "unlit");
      this.#edges.get(edgeKey(edge)).setAttribute("class", `${edge.presence} ${lit ?? ""} ${ends.some((id) => busy.has(id)) ? "flowing" : ""}`);
    }
    const captions = this.layout.captions.map((each) => placed(element("p", "eyebrow", each.text), each));
    this.world.children[1].replaceChildren(...captions, ...this.#labels(edges, selected));
  }

  #labels(edges, selected) {
    const own = edges.filter(({ source, target }) => source === selected || target === selected);
    return (own.length > LABELLED_EDGES ? [] : own).map((edge) => {
      const points = this.layout.routes.get(edgeKey(edge));
      const [[x0, y0], [x1, y1]] = edge.source === selected ? points.slice(-2) : points;
      return placed(element("p", "relation", edge.relation), { x: (x0 + x1) / 2, y: (y0 + y1) / 2 });
    });
  }

  #write(button, { kind, name, status, tier, at }) {
    const when = at ? ago(at) : "";
    const label = `${kindName(kind)} ${name}, ${[status, tier, when].filter(Boolean).join(", ")}`;
    if (this.#written.get(button) === label) return button;
    this.#written.set(button, label);
    const facts = [element("span", "status", status), " ", tier ? element("span", `badge ${tier.toLowerCase()}`, tier) : element("span", "when", when)];
    const drawn = [element("span", "title", this.glyph(kind), element("span", "name rest", name)), element("span", "state", ...facts)];
    for (const part of drawn) part.ariaHidden = true; // the zoom and the viewport's edge hide parts of it
    button.replaceChildren(element("span", "unseen", label), ...drawn);
    return Object.assign(button, { title: label });
  }
}
