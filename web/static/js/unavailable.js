// A button that is off for a reason stays in the tab order, so that a key or a touch gets the reason too.

import { byId, clamp, on } from "./dom.js";

const OFF = 'button[aria-disabled="true"]';
const GAP = 6;
const tip = byId("reason");

export const isUnavailable = (button) => button.matches(OFF);

/** An empty reason makes it available. */
export const setUnavailable = (button, reason) => Object.assign(button, { ariaDisabled: reason ? true : null, title: reason });

function explain(button) {
  tip.textContent = button.title;
  tip.showPopover();
  const { left, top, bottom } = button.getBoundingClientRect();
  const { offsetWidth, offsetHeight, style } = tip;
  style.left = `${clamp(left, GAP, innerWidth - offsetWidth - GAP)}px`;
  style.top = `${bottom + offsetHeight + GAP < innerHeight ? bottom + GAP : top - offsetHeight - GAP}px`;
}

// Enter in a form's field arrives as a click on its button, so this stops that as well.
document.addEventListener("click", (event) => {
  const button = event.target.closest?.(OFF);
  if (!button) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  explain(button);
}, { capture: true });
on("focusin", `${OFF}:focus-visible`, explain);
for (const type of ["focusout", "keydown", "pointerdown", "wheel", "htmx:after:history:push"]) {
  document.addEventListener(type, () => tip.hidePopover(), { capture: true, passive: true });
}
