// The Pallet Planner's screen. Each part shows the view, which is all in the address.

import { HOME } from "./camera.js";
import { aboutCase, countUnplaced, figuresOf, legend, unplacedOf } from "./facts.js";
import { centre, layerView } from "./layers.js";
import { clamp, counted, html, iconButton, kilograms, percent } from "./markup.js";
import { readPlan, weightOf } from "./plan.js";
import { player } from "./player.js";
import { sheetView } from "./sheet.js";
import { turntable } from "./turntable.js";

const MODES = { "3d": "3D", layers: "Layers", sheet: "Packer's sheet" };

/** An address may be mistyped, or be from an earlier plan, so each value is brought within range. */
function viewOf(plan, given) {
  const within = (name, least, most, usual) => (Number.isNaN(parseFloat(given[name])) ? usual : clamp(parseFloat(given[name]), least, most));
  const pallet = plan.pallets[Math.floor(within("pallet", 1, plan.pallets.length, 1)) - 1];
  return {
    pallet,
    step: Math.floor(within("step", 0, pallet.cases.length, pallet.cases.length)),
    mode: Object.hasOwn(MODES, given.mode) ? given.mode : "3d",
    sku: pallet.cases.some((each) => each.sku === given.sku) ? given.sku : null,
    all: Boolean(given.all),
    angle: { turn: within("turn", -360, 360, HOME.turn), tilt: within("tilt", 0, 90, HOME.tilt), zoom: within("zoom", 0.5, 6, HOME.zoom) },
  };
}

function radios(label, className, options, choose) {
  const inputs = options.map(([value]) => html("input", { type: "radio", name: `planner-${className}`, value, onchange: () => choose(value) }));
  const element = html("div", { class: className, role: "radiogroup", "aria-label": label }, options.map(([, ...content], at) => html("label", {}, inputs[at], content)));
  function check(value) {
    const input = inputs[options.findIndex(([each]) => each === value)];
    if (input.checked) return;
    input.checked = true;
    requestAnimationFrame(() => centre(element, input.parentElement));
  }
  return { element, check };
}

const palletOption = ({ pallet, cases, fill }) => [
  pallet,
  html("strong", {}, `Pallet ${pallet}`),
  html("small", { class: "muted" }, `${counted(cases.length, "case")} · ${percent(fill)}`),
  html("span", { class: "level", "--level": percent(fill) }),
];

function headline(plan) {
  const [weight, left] = [weightOf(plan.pallets), countUnplaced(plan)];
  return html("h2", {}, `${counted(plan.placed, "case")} on ${counted(plan.pallets.length, "pallet")}`,
    weight > 0 && html("span", { class: "muted" }, kilograms(weight)),
    html("span", { class: `badge ${left ? "warn" : "good"}` }, left ? `${counted(left, "case")} unplaced` : "All placed"));
}

export default async function draw(root, app) {
  const plan = await readPlan(app);
  root.className = "planner";
  if (!plan.pallets.length) {
    const why = plan.unplaced.length ? "No case of this order can go on a pallet." : "The order has no cases. Check the input query.";
    return root.append(html("div", { class: "empty" }, html("p", {}, html("strong", {}, "Nothing to stack")), html("p", {}, why)), unplacedOf(plan) ?? "");
  }

  const tip = html("div", { class: "tip", role: "tooltip", hidden: true });
  function point(found, event) {
    tip.hidden = !found;
    if (!found) return;
    tip.replaceChildren(...aboutCase(found));
    const frame = stage.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    tip.style.left = `${clamp(x + 14, 0, frame.width - tip.offsetWidth)}px`;
    tip.style.top = `${y + 18 + tip.offsetHeight < frame.height ? y + 18 : y - 12 - tip.offsetHeight}px`;
  }

  function change(changes) {
    app.setView(changes);
    show();
  }

  const shared = { app, plan, change, point, signal: app.signal };
  const views = { "3d": turntable(shared), layers: layerView(shared), sheet: sheetView(shared) };
  const [skus, steps, figures] = [legend(change), player(shared), html("div")];
  const modes = radios("View", "modes", Object.entries(MODES), (mode) => change({ mode }));
  const pallets = radios("Pallet", "pallets", plan.pallets.map(palletOption), (pallet) => change({ pallet, step: null }));
  const stage = html("div", { class: "stage", onpointerleave: ({ pointerType }) => pointerType === "touch" || point(null) },
    Object.values(views).map((each) => each.element), tip);
  const expand = () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen());
  let shownPallet;

  function show() {
    const view = viewOf(plan, app.view);
    root.dataset.mode = view.mode;
    point(null);
    modes.check(view.mode);
    pallets.check(view.pallet.pallet);
    if (view.pallet !== shownPallet) figures.replaceChildren(figuresOf((shownPallet = view.pallet)));
    for (const [mode, { element }] of Object.entries(views)) element.hidden = mode !== view.mode;
    for (const part of [views[view.mode], skus, steps]) part.show(view);
  }

  root.append(
    html("header", {}, headline(plan), modes.element, document.fullscreenEnabled && iconButton("expand", "Full screen", expand)),
    pallets.element,
    html("div", { class: "bench" }, figures, stage, skus.element, steps.element),
    unplacedOf(plan) ?? "",
  );
  show();
}
