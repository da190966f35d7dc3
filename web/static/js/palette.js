// Mod-K: go to anything by typing a part of its name.

import htmx from "../vendor/htmx.js";
import { byId, fromMarkup, on } from "./dom.js";
import { markupAt } from "./server.js";

const MOST_SHOWN = 50;
const [palette, box, list] = ["palette", "palette-box", "palette-options"].map(byId);
let all = [];
let chosen;
let loading;

function choose(option) {
  chosen = option;
  for (const each of list.children) each.ariaSelected = each === option;
  box.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

/** A whole name comes first, then those that start as typed. */
function narrow() {
  const typed = box.value.trim().toLowerCase();
  const words = typed.split(/\s+/);
  const rank = ({ name }) => (name === typed ? 0 : name.startsWith(typed) ? 1 : 2);
  const found = all.filter(({ text }) => words.every((word) => text.includes(word))).sort((a, b) => rank(a) - rank(b));
  list.replaceChildren(...found.slice(0, MOST_SHOWN).map(({ option }) => option));
  htmx.process(list);
  byId("palette-none").hidden = found.length > 0;
  choose(list.firstElementChild);
}

async function load() {
  all = [...fromMarkup(await markupAt("/panel/palette")).children].map((option, at) => ({
    option: Object.assign(option, { id: `palette-${at}` }),
    name: option.firstElementChild.textContent.toLowerCase(),
    text: option.textContent.toLowerCase(),
  }));
  narrow();
}

function open() {
  box.value = "";
  palette.showModal();
  if (all.length) narrow();
  loading = load().catch(() => {}); // what was last fetched stays on offer
}

const keys = {
  ArrowDown: () => choose(chosen?.nextElementSibling ?? list.firstElementChild),
  ArrowUp: () => choose(chosen?.previousElementSibling ?? list.lastElementChild),
  Enter: () => loading.then(() => palette.open && chosen?.click()),
};

box.addEventListener("input", narrow);
box.addEventListener("keydown", (event) => {
  if (!keys[event.key] || event.isComposing) return;
  event.preventDefault();
  keys[event.key]();
});
// It closes before the option acts, since nothing behind an open dialog can take the focus.
palette.addEventListener("click", ({ target }) => (target === palette || target.closest("[role=option]")) && palette.close(), { capture: true });
on("click", "#open-palette", open);
document.addEventListener("keydown", (event) => {
  if (event.key !== "k" || !(event.metaKey || event.ctrlKey) || event.defaultPrevented) return;
  event.preventDefault();
  if (palette.open) palette.close();
  else open();
});
if (/Mac|iPhone|iPad/.test(navigator.platform)) byId("open-palette").querySelector("kbd").textContent = "⌘K";
