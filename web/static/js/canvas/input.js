// What the pointer and the keyboard do on the canvas.

import { open } from "./commands.js";
import { headingOf, nodeTowards } from "./keys.js";

const ZOOM_STEP = 1.25;
const PAN_PX = 80;

export function listen(canvas) {
  const { viewport, search, camera } = canvas;
  const nodeAt = ({ target }) => canvas.nodeOf(target.closest(".node")?.dataset.node);
  const zoom = { in: () => camera.zoom(ZOOM_STEP), out: () => camera.zoom(1 / ZOOM_STEP), fit: () => canvas.fit() };

  // The first click opens the pane, which may move the node or cover it before the second lands.
  let clicked = null;
  canvas.parentElement.addEventListener("click", (event) => {
    if (event.detail !== 2) clicked = nodeAt(event);
    else if (clicked) {
      event.preventDefault();
      event.stopPropagation();
      open(clicked);
    }
  }, { capture: true });

  viewport.addEventListener("click", (event) => camera.dragging || canvas.select(nodeAt(event)?.id));
  canvas.addEventListener("click", ({ target }) => {
    zoom[target.closest("[data-zoom]")?.dataset.zoom]?.();
    if (!target.closest(".scope")) return;
    canvas.focusOn({});
    canvas.takeFocus();
  });

  viewport.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    canvas.openMenu(nodeAt(event), { x: event.clientX, y: event.clientY }, event.target.closest(".node") ?? viewport);
  });

  viewport.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const node = nodeAt(event) ?? canvas.selected;
    const heading = headingOf(event.key);
    const move = () => {
      if (event.shiftKey) return camera.pan(-heading[0] * PAN_PX, -heading[1] * PAN_PX);
      canvas.goTo(nodeTowards(heading, node?.id, canvas.layout.boxes, canvas.graph.edges) ?? node?.id);
      canvas.takeFocus();
    };
    const menu = () => {
      const { x, y, width, height } = viewport.getBoundingClientRect();
      canvas.openMenu(node, node ? null : { x: x + width / 3, y: y + height / 3 }, canvas.drawing.nodes.get(node?.id) ?? viewport);
    };
    const act = heading ? move : {
      Enter: () => node && open(node),
      ContextMenu: menu,
      F10: event.shiftKey && menu,
      "/": () => search.focus(),
      "+": zoom.in,
      "=": zoom.in,
      "-": zoom.out,
      0: zoom.fit,
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  });

  search.addEventListener("input", () => canvas.show());
  search.addEventListener("keydown", ({ key, shiftKey }) => {
    const { hits, selected } = canvas;
    if (key !== "Enter" || !hits?.length) return;
    const at = hits.indexOf(selected);
    canvas.goTo(hits.at((shiftKey ? Math.max(at, 0) - 1 : at + 1) % hits.length).id);
  });
}
