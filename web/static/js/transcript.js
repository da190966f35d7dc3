// The conversation as it is shown. The server drew and escaped all of this markup.

import htmx from "../vendor/htmx.js";
import { byId } from "./dom.js";

const NEAR_END_PX = 48;
const log = byId("log");
const entries = byId("entries");
let following = true;
let scrolledTo = 0;

function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
}

function place(piece, parent) {
  const earlier = piece.id && parent.querySelector(`#${piece.id}`);
  if (earlier) earlier.replaceWith(piece);
  else parent.append(piece);
}

export function show(html) {
  const piece = parse(html);
  if (piece.id === "activity") return byId("activity").replaceChildren(...piece.childNodes);
  place(piece, entries);
  htmx.process(piece);
}

/** After a reconnection, the reader keeps their place, and any reason that they had typed. */
export function showAll(pieces) {
  const fresh = document.createDocumentFragment();
  for (const html of pieces) place(parse(html), fresh);
  for (const typed of entries.querySelectorAll(".pending input")) {
    const again = fresh.querySelector(`#${typed.closest(".card").id} input`);
    if (again) again.value = typed.value;
  }
  entries.replaceChildren(fresh);
  htmx.process(entries);
}

export function follow() {
  following = true;
  keepUp();
}

/** Scrolls to the end, but never past the top of a card that has yet to be read. */
function keepUp() {
  if (!following) return;
  const last = entries.lastElementChild;
  const unread = last?.matches(".pending") && !byId("unechoed").hasChildNodes();
  log.scrollTop = unread ? last.offsetTop - 12 : last ? log.scrollHeight : 0;
  scrolledTo = log.scrollTop;
}

log.addEventListener("scroll", () => {
  if (log.scrollTop === scrolledTo) return;
  scrolledTo = null;
  following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END_PX;
});
// Expanding a line must not scroll it out of sight.
entries.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) following = false;
});
const resized = new ResizeObserver(keepUp);
for (const part of [log, ...log.children]) resized.observe(part);
