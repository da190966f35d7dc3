// <workspace-canvas>: the graph on Home.

import { refresh } from "../work_area.js";
import { ask, asked } from "./address.js";
import { Camera } from "./camera.js";
import { creationCommands, focusCommands, nodeCommands } from "./commands.js";
import { Drawing, kindName } from "./drawing.js";
import { lineage, subgraph } from "./graph.js";
import { listen } from "./input.js";
import { layOut, shapeOf } from "./layout.js";
import { Menu, NodeButtons } from "./menu.js";

const DIRECTIONS = ["upstream", "downstream"];
const CLOCK_MS = 30_000;

let left = null; // the view at which the canvas was left, to come back to

class WorkspaceCanvas extends HTMLElement {
  static observedAttributes = ["data-landscape"];

  connectedCallback() {
    if (!this.camera) this.#setUp();
    this.resizes.observe(this);
    this.clock = setInterval(() => document.hidden || this.#tick(), CLOCK_MS);
  }

  disconnectedCallback() {
    const { x, y, scale, steered } = this.camera;
    left = { shape: this.shape, view: { x, y, scale, steered } };
    this.resizes.disconnect();
    clearInterval(this.clock);
  }

  attributeChangedCallback() {
    if (this.camera) this.#draw();
  }

  get selected() {
    return this.nodeOf(asked("node"));
  }

  nodeOf(id) {
    return this.graph.nodes.find((node) => node.id === id);
  }

  get #selectedBox() {
    return this.layout?.boxes.get(asked("node"));
  }

  /** The nodes that the search finds, or null while it is empty. A name that is just what was typed comes first. */
  get hits() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return null;
    const said = ({ name, kind, tier, status }) => [name, kindName(kind), tier, status].join(" ").toLowerCase();
    const found = this.graph.nodes.filter((node) => words.every((word) => said(node).includes(word)));
    return found.sort((a, b) => (b.name === words[0]) - (a.name === words[0]));
  }

  select(id) {
    if (id && !this.nodeOf(id)) this.focusOn({});
    ask({ node: id });
    this.show();
    if (this.#selectedBox) this.camera.reveal(this.#selectedBox);
  }

  /** Selects it and brings it near enough to read. */
  goTo(id) {
    this.select(id);
    if (this.#selectedBox) this.camera.approach(this.#selectedBox);
  }

  takeFocus() {
    (this.drawing.nodes.get(asked("node")) ?? this.viewport).focus({ preventScroll: true });
  }

  focusOn({ upstream, downstream }) {
    ask({ upstream, downstream, node: upstream || downstream || asked("node") });
    this.#draw();
    this.fit();
  }

  fit() {
    this.camera.fit(this.layout);
  }

  openMenu(node, at, opener) {
    const own = node ? [nodeCommands(this, node), focusCommands(this, node)] : [];
    const view = node ? [] : [{ label: "Fit to view", run: () => this.fit() }];
    const { left: x, bottom: y } = opener.getBoundingClientRect();
    this.menu.open([...own, creationCommands(this, node), view], at ?? { x, y: y + 4 }, opener);
  }

  show() {
    const { selected, hits } = this;
    this.drawing.show(this.graph, selected?.id, hits && new Set(hits.map(({ id }) => id)));
    const place = hits?.indexOf(selected) + 1;
    this.search.nextElementSibling.textContent = !hits ? "" : place ? `${place} of ${hits.length}` : `${hits.length} found`;
    this.buttons.show(selected, selected && nodeCommands(this, selected) || [], (opener) => this.openMenu(this.selected, null, opener));
    this.#moveButtons();
  }

  /** A card expires with no event, and its ghost must go with it. */
  #tick() {
    this.show();
    if ([...this.graph.nodes, ...this.graph.edges].some(({ presence }) => presence === "ghost")) refresh();
  }

  #setUp() {
    const glyphs = this.querySelector("template").content;
    const glyph = (name) => glyphs.querySelector(`.${name}-icon`).cloneNode(true);
    this.viewport = this.querySelector(".viewport");
    this.search = this.querySelector("search input");
    this.drawing = new Drawing(this.viewport.firstElementChild, glyph);
    this.menu = new Menu(this.querySelector(".canvas-menu"));
    this.buttons = new NodeButtons(this.querySelector(".node-actions"), glyph);
    this.camera = new Camera(this.viewport, () => this.#moveButtons());
    this.resizes = new ResizeObserver(() => this.#keepInView());
    listen(this);
    this.#draw();
    if (left?.shape === this.shape && left.view.steered) this.camera.set(left.view);
    if (this.#selectedBox) this.camera.approach(this.#selectedBox);
  }

  #draw() {
    this.graph = this.#inFocus(JSON.parse(this.dataset.landscape));
    const shape = shapeOf(this.graph);
    if (shape !== this.shape) {
      const before = this.#selectedBox;
      Object.assign(this, { shape, layout: layOut(this.graph) });
      this.drawing.place(this.layout);
      const [after, { steered, scale }] = [this.#selectedBox, this.camera];
      if (!steered) this.fit();
      else if (before && after) this.camera.pan((before.x - after.x) * scale, (before.y - after.y) * scale);
    }
    this.show();
  }

  #inFocus(whole) {
    const root = whole.nodes.find(({ id }) => DIRECTIONS.some((each) => asked(each) === id));
    const chip = Object.assign(this.querySelector(".scope"), { hidden: !root });
    if (!root) return whole;
    const directions = DIRECTIONS.filter((each) => asked(each) === root.id);
    chip.firstElementChild.textContent = `Only ${directions.join(" and ")} of ${root.name}`;
    return subgraph(whole, lineage(whole.edges, root.id, directions));
  }

  /** The pane takes room. The graph does not shrink for it, since the person is reading a node. */
  #keepInView() {
    if (this.#selectedBox) this.camera.reveal(this.#selectedBox);
    else if (!this.camera.steered) this.fit();
    this.#moveButtons();
  }

  #moveButtons() {
    if (this.#selectedBox) this.buttons.follow(this.camera.onScreen(this.#selectedBox));
  }
}

customElements.define("workspace-canvas", WorkspaceCanvas);
