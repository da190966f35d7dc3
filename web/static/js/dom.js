export const byId = (id) => document.getElementById(id);

/** Listens on the document, so that it also holds for markup that arrives later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const found = event.target.closest?.(selector);
    if (found) handle(found, event);
  });
}

/** Strings among the children become text, never markup. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Only for markup that the server drew. */
export const fromMarkup = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

const code = (text) => element("code", "", text);

/** An API message, with what is in backticks as code. */
export function prose(message, quoted = code) {
  return message.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? quoted(piece) : piece));
}

export function problemBox({ message, hint }, tone = "bad", quoted = code) {
  const box = element("div", `callout ${tone}`, element("p", "verbatim", ...prose(message, quoted)));
  if (hint) box.append(element("p", "hint", ...prose(hint, quoted)));
  return box;
}

/** A hint names a field as the API does. The `data-spellings` around `place` has the page's words for it. */
export function refusalIn(place, problem) {
  const labels = new Map(Object.entries(JSON.parse(place.closest("[data-spellings]")?.getAttribute("data-spellings") ?? "{}")));
  const inWords = (whole, name) => (labels.has(name) ? `“${labels.get(name)}”` : whole);
  return problemBox({ ...problem, hint: problem.hint?.replace(/`([^`]+)`/g, inWords) });
}

export function toast(problem) {
  const box = problemBox(problem);
  box.role = "alert";
  byId("toast").replaceChildren(box);
  byId("toast").showPopover();
}

export function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
