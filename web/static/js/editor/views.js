// The editor's views. All are on the page, so a switch loses nothing; editor.css shows the chosen one.

import { after } from "../actions.js";
import { parseExactly } from "../arguments.js";
import { byId, on } from "../dom.js";
import { drawInto } from "./results.js";

let comparison; // the request for the versions last chosen

export const definitionIn = (row) => parseExactly(row.dataset.definition);

export function showView(name) {
  for (const button of byId("views").children) button.ariaPressed = button.dataset.showsView === name;
  const address = new URL(location);
  if (name === "working") address.searchParams.delete("view");
  else address.searchParams.set("view", name);
  byId("editor").moveTo(address);
  compare();
}

function compare() {
  const [form, slot] = [byId("compare"), byId("compared")];
  if (!form?.checkVisibility()) return;
  const numbers = [...form.elements].map(({ value }) => value);
  if (slot.dataset.numbers === String(numbers)) return;
  slot.dataset.numbers = numbers;
  const [before, after] = numbers.map((number) => definitionIn(byId(`version-${number}`)));
  comparison?.abort();
  const { signal } = (comparison = new AbortController());
  drawInto(slot, "/editor/diff", { before, after }, signal).catch(() => signal.aborted || delete slot.dataset.numbers);
}

on("click", "[data-shows-view]", (button) => showView(button.dataset.showsView));
on("change", "#compare", compare);
document.addEventListener("htmx:after:swap", compare);
after("start_backfill", () => byId("editor") && showView("runs"));
