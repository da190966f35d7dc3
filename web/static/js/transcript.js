// The conversation as it is shown. The server drew and escaped all of this markup.

import htmx from "../vendor/htmx.js";
import { byId, fromMarkup } from "./dom.js";

const NEAR_END_PX = 48;
const log = byId("log");
const entries = byId("entries");
let following = true;
let scrolledTo = 0;

const parse = (html) => fromMarkup(html).firstElementChild;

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
  keepUp();
}

/** After a reconnection, the reader keeps their place, and all that they typed on a card that still waits. */
export function showAll(pieces) {
  const fresh = document.createDocumentFragment();
  for (const html of pieces) place(parse(html), fresh);
  for (const card of entries.querySelectorAll(".pending")) fresh.querySelector(`#${card.id}.pending`)?.replaceWith(card);
  entries.replaceChildren(fresh);
  htmx.process(entries);
}

export function follow() {
  following = true;
  keepUp();
}

/** The end, unless that would pass a waiting card's top, or the few words that introduce it. */
function readingPosition() {
  const last = entries.lastElementChild;
  if (byId("unechoed").hasChildNodes()) return log.scrollHeight;
  if (!last?.matches(".pending")) return last ? log.scrollHeight : 0;
  const before = last.previousElementSibling;
  const introduces = before?.matches(".reply") && before.offsetHeight < log.clientHeight / 4;
  return (introduces ? before : last).offsetTop - 12;
}

function keepUp() {
  if (!following) return;
  log.scrollTop = readingPosition();
  scrolledTo = log.scrollTop;
}

log.addEventListener("scroll", () => {
  if (log.scrollTop === scrolledTo) return;
  scrolledTo = null;
  following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END_PX;
});
// Expanding a line, or editing a card, must not scroll it out of sight.
for (const type of ["click", "focusin"]) {
  entries.addEventListener(type, ({ target }) => {
    if (target.closest("summary, .revision :is(input, textarea)")) following = false;
  });
}
const resized = new ResizeObserver(keepUp);
for (const part of [log, ...log.children]) resized.observe(part);
