// What the screen says of a pallet, a case, and the cases that were left out.

import { counted, extents, figure, html, kilograms, percent, skuOf, table } from "./markup.js";
import { skusOf } from "./plan.js";

function offCentre({ cog_x_mm: x, cog_y_mm: y, length_mm: length, width_mm: width }) {
  const shifts = [[x - length / 2, "left", "right"], [y - width / 2, "to the front", "to the back"]];
  const said = shifts.filter(([by]) => Math.round(by)).map(([by, less, more]) => `${figure(Math.abs(Math.round(by)))} mm ${by < 0 ? less : more}`);
  return said.join(", ") || "over the middle";
}

export function figuresOf(pallet) {
  const fact = (name, value, note) => html("div", {}, html("dt", {}, name), html("dd", {}, html("strong", {}, value), html("small", {}, note)));
  return html("dl", { class: "key-figures" },
    fact("Fill", percent(pallet.fill), `${percent(pallet.density)} up to its top`),
    fact("Height", `${figure(pallet.height_mm)} mm`, `on ${extents(pallet.length_mm, pallet.width_mm)}`),
    fact("Weight", kilograms(pallet.weight_kg), pallet.weight_kg ? "without the pallet" : "the order gives none"),
    fact("Centre of gravity", `${figure(Math.round(pallet.cog_z_mm))} mm up`, offCentre(pallet)),
  );
}

export const sizeOf = (each) => `${extents(each.dx, each.dy, each.dz)} mm${each.weight_kg ? ` · ${kilograms(each.weight_kg)}` : ""}`;

export const whereIs = ({ x, y, z }) => `${figure(x)} from the left, ${figure(y)} from the front, ${z ? `${figure(z)} up` : "on the pallet"}`;

export const aboutCase = (each) => [
  html("strong", {}, skuOf(each)),
  html("p", {}, `Case ${figure(each.sequence)} · order line ${figure(each.line)}`),
  html("p", {}, sizeOf(each)),
  html("p", { class: "muted" }, whereIs(each)),
];

/** Pressing a SKU picks its cases out. */
export function legend(change) {
  const list = html("ul", { "aria-label": "SKUs" });
  let shown = {};
  function show({ pallet, sku }) {
    if (pallet === shown.pallet && sku === shown.sku) return;
    const groups = skusOf(pallet);
    const entry = (cases) => html("li", {},
      html("button", { type: "button", title: cases[0].sku, onclick: () => change({ sku: cases[0].sku === shown.sku ? null : cases[0].sku }) },
        skuOf(cases[0]), html("span", { class: "muted number" }, figure(cases.length))));
    if (pallet !== shown.pallet) list.replaceChildren(...groups.map(entry));
    for (const [at, button] of list.querySelectorAll("button").entries()) button.ariaPressed = groups[at][0].sku === sku;
    shown = { pallet, sku };
  }
  return { element: html("div", { class: "skus" }, list), show };
}

export const countUnplaced = (plan) => plan.unplaced.reduce((sum, line) => sum + line.quantity, 0);

export function unplacedOf(plan) {
  if (!plan.unplaced.length) return null;
  const rows = plan.unplaced.map((line) => [figure(line.line), html("bdi", {}, line.sku), figure(line.quantity), line.reason]);
  return html("div", { class: "unplaced", role: "region", "aria-label": "Unplaced cases" },
    html("h3", {}, `${counted(countUnplaced(plan), "case")} could not be placed`),
    html("div", { class: "scroller", tabindex: 0 }, table(["#Line", "SKU", "#Cases", "Reason"], rows)),
  );
}
