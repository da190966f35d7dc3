// Layers from above. The front of the pallet is at the bottom.

import { counted, figure, html, svg } from "./markup.js";
import { layersOf } from "./plan.js";

const BENEATH_MM = 50; // the widest support tolerance
const SPAN = 1000; // every drawing is scaled to this, whatever the pallet's size

/** `cases` has each case's element, in order. */
export function drawLayer(pallet, layer, { small = false } = {}) {
  const scale = SPAN / Math.max(pallet.length_mm, pallet.width_mm);
  const [width, height] = [pallet.length_mm * scale, pallet.width_mm * scale];
  const placeOf = ({ x, y, dx, dy }) => ({ x: x * scale, y: height - (y + dy) * scale, width: dx * scale, height: dy * scale });
  const pathOf = (cases) => cases.map(placeOf).map((at) => `M${at.x} ${at.y}h${at.width}v${at.height}h${-at.width}z`).join("");
  const deck = svg("rect", { class: "deck", width, height });
  if (small) {
    const colours = [...Map.groupBy(layer.cases, (each) => each.colour)];
    const paths = colours.map(([fill, cases]) => svg("path", { class: "case", fill, d: pathOf(cases) }));
    return { element: svg("svg", { class: "plan", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, deck, paths) };
  }
  const beneath = pallet.cases.slice(0, layer.start).filter((each) => each.z + each.dz >= layer.bottom - BENEATH_MM);
  const cases = layer.cases.map((each) => {
    const at = placeOf(each);
    const size = Math.min(52, 0.7 * at.height, (1.4 * at.width) / String(each.sequence).length);
    const number = svg("text", { x: at.x + at.width / 2, y: at.y + at.height / 2, "font-size": size }, String(each.sequence));
    return svg("g", { "data-sequence": each.sequence }, svg("rect", { class: "case", fill: each.colour, ...at }), number);
  });
  const element = svg("svg", { class: "plan", viewBox: `-8 -8 ${width + 16} ${height + 64}`, role: "img", "aria-label": `Layer ${layer.number} from above` },
    deck,
    svg("path", { class: "beneath", d: pathOf(beneath) }),
    cases,
    svg("text", { class: "side", x: width / 2, y: height + 32 }, "Front"),
  );
  return { element, cases };
}

export const aboutLayer = (layer) => `${counted(layer.cases.length, "case")}, from ${figure(layer.bottom)} to ${figure(layer.top)} mm up`;

/** Shows the layer that has the next case. */
export function layerView({ change, point }) {
  const [title, large, strip] = [html("p"), html("div", { class: "large" }), html("div", { class: "strip", role: "group", "aria-label": "Layers" })];
  let shown = {};

  large.onpointermove = large.onpointerdown = (event) =>
    point(shown.pallet.cases[event.target.closest("[data-sequence]")?.dataset.sequence - 1], event);

  const choice = (pallet, layer) =>
    html("button", { type: "button", "aria-label": `Layer ${layer.number}`, onclick: () => change({ step: layer.start }) },
      drawLayer(pallet, layer, { small: true }).element, String(layer.number));

  function show({ pallet, step, sku }) {
    const layers = layersOf(pallet);
    const layer = layers.findLast((each) => each.start <= step);
    if (pallet !== shown.pallet) strip.replaceChildren(...layers.map((each) => choice(pallet, each)));
    if (layer !== shown.layer) {
      shown = { pallet, layer, ...drawLayer(pallet, layer) };
      large.replaceChildren(shown.element);
      title.replaceChildren(html("strong", {}, `Layer ${layer.number} of ${layers.length}`), html("span", { class: "muted" }, ` · ${aboutLayer(layer)}`));
      for (const [at, button] of [...strip.children].entries()) button.ariaPressed = layers[at] === layer;
      requestAnimationFrame(() => centre(strip, strip.querySelector("[aria-pressed=true]")));
    }
    for (const [at, element] of shown.cases.entries()) {
      const index = layer.start + at;
      element.classList.toggle("next", index === step);
      element.classList.toggle("pale", sku === null ? index > step : layer.cases[at].sku !== sku);
    }
  }

  return { element: html("div", { class: "layers" }, title, large, strip), show };
}

/** Unlike `scrollIntoView`, it leaves the page where it is. */
export function centre(strip, chosen) {
  strip.scrollLeft = chosen.offsetLeft - (strip.clientWidth - chosen.offsetWidth) / 2;
}
