// Between a control's text and a field of the definition. `data-as` picks the reading.

import { parseExactly } from "../arguments.js";

const ITEM = /\s*(?:"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+))/g;

/** As in CSV, an item is in quotes where a comma, a quote or a space would be lost. */
function itemText(item) {
  if (typeof item !== "string") return JSON.stringify(item);
  return /^$|^\s|\s$|[,"]/.test(item) ? `"${item.replaceAll('"', '""')}"` : item;
}

function items(text) {
  return [...text.matchAll(ITEM)].map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? (bare.trim() || null)).filter((item) => item !== null);
}

const optional = { show: (value) => value ?? "", read: (text) => text.trim() || null };
const READINGS = {
  text: { show: optional.show, read: (text) => text },
  list: { show: (list) => (list ?? []).map(itemText).join(", "), read: items },
  // What is not a number goes as text, for the server to say so.
  number: { show: (value) => value?.rawJSON ?? value ?? "", read: (text) => (/^(0|[1-9]\d*)$/.test(text) ? parseExactly(text) : optional.read(text)) },
};
const readingOf = (control) => READINGS[control.dataset.as] ?? optional;

export function showField(control, value) {
  if (control.type === "checkbox") control.checked = Boolean(value);
  else control.value = readingOf(control).show(value);
}

/** A control that does not go with its part's mode keeps its text, but counts as empty. */
export function readField(control) {
  if (control.type === "checkbox") return control.checked;
  return readingOf(control).read(control.closest("[data-when]")?.hidden ? "" : control.value);
}

/** The same text for the same definition, whatever the order of its fields. */
export function spelled(definition) {
  const isRecord = (value) => value?.constructor === Object;
  return JSON.stringify(definition, (_, value) => (isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value));
}
