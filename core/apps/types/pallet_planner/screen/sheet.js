// The sheet that the packer works from.

import { HOME } from "./camera.js";
import { figuresOf, unplacedOf } from "./facts.js";
import { aboutLayer, drawLayer } from "./layers.js";
import { counted, extents, figure, html, kilograms, skuOf, table } from "./markup.js";
import { Picture } from "./picture.js";
import { layersOf, skusOf, weightOf } from "./plan.js";

const MOST_PALLETS_AT_ONCE = 100;
const MOST_SINGLE_ROWS = 16;

const tick = () => html("span", { class: "tick" });

/** In a crowded layer, like cases that follow one another share a row. */
function stretches({ cases }) {
  const found = [];
  for (const each of cases) {
    const last = found.at(-1)?.[0];
    const isLike = cases.length > MOST_SINGLE_ROWS && ["sku", "dx", "dy", "dz", "z"].every((name) => each[name] === last?.[name]);
    if (isLike) found.at(-1).push(each);
    else found.push([each]);
  }
  return found;
}

function instructions(pallet, layer) {
  const rows = stretches(layer).map(([first, ...rest]) => [
    tick(),
    html("strong", {}, rest.length ? `${first.sequence}–${rest.at(-1).sequence}` : String(first.sequence)),
    skuOf(first),
    extents(first.dx, first.dy, first.dz),
    ...[first.x, first.y].map((length) => (rest.length ? "as drawn" : figure(length))),
    figure(first.z),
  ]);
  return html("div", { class: "step" },
    html("h4", {}, `Layer ${layer.number}`, html("span", { class: "muted" }, ` · ${aboutLayer(layer)}`)),
    drawLayer(pallet, layer).element,
    table(["", "#Case", "SKU", "#Lies as", "#Left", "#Front", "#Up"], rows),
  );
}

function sheetOf(app, plan, pallet) {
  const canvas = html("canvas", { role: "img", "aria-label": "The finished pallet" });
  new Picture(canvas).paint({ pallet, step: pallet.cases.length, angle: HOME }, [340, 300], 2.5, "#5d6872");
  const picks = skusOf(pallet).map((cases) => html("li", {}, tick(), html("strong", { class: "number" }, `${figure(cases.length)} ×`), skuOf(cases[0]),
    pallet.weight_kg > 0 && html("span", { class: "muted" }, kilograms(weightOf(cases)))));
  const title = `Pallet ${pallet.pallet} of ${plan.pallets.length}`;
  return html("article", { class: "sheet", "aria-label": title },
    html("header", {},
      html("h2", {}, title),
      html("p", {}, html("strong", {}, app.name), ` · run ${app.run.id} · ${app.run.finished_at.slice(0, 16).replace("T", " ")} UTC`)),
    html("div", { class: "overview" }, canvas, figuresOf(pallet)),
    html("h3", {}, `Pick ${counted(pallet.cases.length, "case")}`),
    html("ul", { class: "picks" }, picks),
    html("h3", {}, "Stack them in this order"),
    html("p", { class: "muted" }, "Stand at the front. A case lies as across × deep × high. Left, Front and Up are its distances from the pallet's left edge, front edge and top, in mm."),
    layersOf(pallet).map((layer) => instructions(pallet, layer)),
    html("footer", {}, ["Packed by", "Checked by", "Date"].map((label) => html("span", {}, label))),
  );
}

export function sheetView({ app, plan, change }) {
  const offersAll = plan.pallets.length > 1 && plan.pallets.length <= MOST_PALLETS_AT_ONCE;
  const all = html("input", { type: "checkbox", onchange: () => change({ all: all.checked ? 1 : null }) });
  const papers = html("div", { class: "papers", tabindex: 0, role: "group", "aria-label": "Sheets" });
  const actions = html("div", { class: "actions" },
    html("button", { type: "button", class: "primary", onclick: () => print() }, "Print"),
    offersAll && html("label", { class: "check" }, all, `All ${plan.pallets.length} pallets`));
  function show(view) {
    all.checked = offersAll && view.all;
    papers.replaceChildren(...(all.checked ? plan.pallets : [view.pallet]).map((pallet) => sheetOf(app, plan, pallet)));
    papers.lastChild.lastChild.before(unplacedOf(plan) ?? "");
  }
  return { element: html("div", { class: "sheets" }, actions, papers), show };
}
