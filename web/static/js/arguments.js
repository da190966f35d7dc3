// An operation's arguments, from the fields of a form.

/** A field named `dataset` hides the form element's own property. */
export const dataOf = (form) => Reflect.get(HTMLElement.prototype, "dataset", form);

/** Numbers keep their spelling, so that `1.0` and a long id are sent back as they came. */
export function parseExactly(json, revive = (_key, value) => value) {
  return JSON.parse(json, (key, value, context) =>
    typeof value === "number" ? (JSON.rawJSON?.(context.source) ?? value) : revive(key, value),
  );
}

const NOT_TEXT = { "": /^(0|-?[1-9]\d{0,14})$/, literal: /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?)$/ };

/** `base`, with the form's run values added to any that it has. */
export function withRunValues(form, base) {
  const typed = [...form.querySelectorAll("[data-run-value]")].map(({ name, value, dataset }) => [
    name.slice("run.".length),
    NOT_TEXT[dataset.runValue]?.test(value) ? parseExactly(value) : value,
  ]);
  if (!typed.length) return base;
  const { valuesIn } = dataOf(form);
  return { ...base, [valuesIn]: { run: { ...base[valuesIn]?.run, ...Object.fromEntries(typed) } } };
}

export const isEdited = (field) => field.value !== field.defaultValue.replace(/\r\n?/g, "\n");

/** For forms whose arguments are not just their fields. A form names its reader in `data-reader`. */
export const readers = {};

/** An empty field is left out, unless it was emptied. */
export function argumentsOf(form) {
  const { reader, arguments: fixed } = dataOf(form);
  if (reader) return { ...parseExactly(fixed), ...readers[reader](form) };
  const isGiven = ([name, value]) => !name.startsWith("run.") && (value || form.elements[name].defaultValue);
  const given = Object.fromEntries([...new FormData(form)].filter(isGiven));
  const columns = [...form.querySelectorAll("[data-column]")].filter(isEdited);
  if (columns.length) given.columns = columns.map(({ dataset, value }) => ({ name: dataset.column, description: value }));
  return withRunValues(form, { ...parseExactly(fixed), ...given });
}
