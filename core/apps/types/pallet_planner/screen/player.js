// The slider through the build sequence.

import { sizeOf, whereIs } from "./facts.js";
import { counted, figure, html, icon, iconButton, skuOf } from "./markup.js";

const SLOWEST_CASE_MS = 600;
const WHOLE_BUILD_MS = 30_000;

export function player({ change, signal }) {
  const go = (step) => change({ step: step >= shown.pallet.cases.length ? null : Math.max(0, step) });
  const byHand = (step) => {
    pause();
    go(step);
  };
  const slider = html("input", { type: "range", min: 0, "aria-label": "Cases stacked", oninput: () => byHand(slider.valueAsNumber) });
  const toggle = html("button", { type: "button", class: "square primary", onclick: () => (timer ? pause() : play()) });
  const [count, next] = [html("span", { class: "number count" }), html("p", { class: "next-case", "aria-live": "polite" })];
  let shown, timer;

  function setTimer(id) {
    clearInterval(timer);
    timer = id;
    toggle.ariaLabel = toggle.title = id ? "Pause" : "Play";
    toggle.replaceChildren(icon(id ? "pause" : "play"));
    next.ariaBusy = Boolean(id);
  }
  const pause = () => setTimer(null);

  function play() {
    const total = shown.pallet.cases.length;
    const [from, started] = [shown.step % total, performance.now()];
    const caseMs = Math.min(SLOWEST_CASE_MS, WHOLE_BUILD_MS / total);
    go(from);
    setTimer(setInterval(() => go(from + Math.round((performance.now() - started) / caseMs)), Math.max(caseMs, 40)));
  }

  function show(view) {
    const { pallet: { cases }, step } = view;
    if (view.pallet !== shown?.pallet || step === cases.length || view.mode === "sheet") pause();
    else if (step === shown.step) return;
    shown = view;
    Object.assign(slider, { max: cases.length, value: step });
    slider.ariaValueText = count.textContent = `${figure(step)} of ${figure(cases.length)}`;
    count.style.minWidth = `${2 * figure(cases.length).length + 3}ch`; // or the slider would shift under the pointer
    const each = cases[step];
    const said = each
      ? [html("strong", {}, `Next, case ${figure(each.sequence)}:`), skuOf(each), html("span", { class: "muted" }, `${sizeOf(each)} · ${whereIs(each)}`)]
      : [html("strong", {}, `Complete, with ${counted(cases.length, "case")}.`), html("span", { class: "muted" }, "Press Play or move the slider to see it built.")];
    next.replaceChildren(...said);
  }

  signal.addEventListener("abort", pause);
  const controls = html("div", { class: "controls" }, toggle,
    iconButton("back", "Previous case", () => byHand(shown.step - 1)),
    iconButton("forward", "Next case", () => byHand(shown.step + 1)),
    slider, count);
  return { element: html("div", { class: "player" }, controls, next), show };
}
