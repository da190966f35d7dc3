// The arguments of an app's forms, which are nested and typed. templates/apps/fields.html draws them.

import { after } from "./actions.js";
import { isEdited, parseExactly, readers } from "./arguments.js";
import { on } from "./dom.js";
import { visit } from "./work_area.js";

function valueOf({ value, dataset, labels }) {
  if (value === "" && ("nullable" in dataset || dataset.kind !== "text")) return null;
  if (dataset.kind === "text") return value;
  if (dataset.kind === "number") return Number.isSafeInteger(Math.trunc(value)) ? Number(value) : value;
  try {
    return parseExactly(value);
  } catch {
    throw { message: `${labels[0].textContent} must be JSON, such as \`["a", "b"]\`.` };
  }
}

const isChanged = (field) => (field.options ? !field.selectedOptions[0].defaultSelected : isEdited(field));

export const settingsIn = (form, isSent) =>
  Object.fromEntries([...form.querySelectorAll("[data-setting]")].filter(isSent).map((field) => [field.dataset.setting, valueOf(field)]));

function bindingsIn(form) {
  return [...form.querySelectorAll("[data-binding]")].flatMap((row) => {
    const part = (name) => row.querySelector(`[data-part=${name}]`);
    const dataset = part("dataset").value.trim();
    return dataset ? { dataset, alias: part("alias").value.trim() || dataset, trigger_on_update: part("trigger").checked } : [];
  });
}

Object.assign(readers, {
  app: (form) => ({ name: form.elements.name.value.trim(), inputs: bindingsIn(form), settings: settingsIn(form, () => true) }),
  // Only what was changed, so that another person's change to the rest stays.
  settings: (form) => ({ settings: settingsIn(form, isChanged) }),
  inputs: (form) => ({ inputs: bindingsIn(form) }),
  query: ({ sql }) => ({ input_queries: [{ name: sql.dataset.query, sql: sql.value }] }),
  schedule: ({ cron, time_zone }) => ({ schedule: cron.value.trim() ? { cron: cron.value.trim(), time_zone: time_zone.value.trim() } : null }),
});

after("create_app", ({ name }) => visit(`/apps/${name.toLowerCase()}/settings`));

on("click", "[data-unbinds]", (button) => {
  const { form } = button;
  button.closest("[data-binding]").querySelector("[data-part=dataset]").value = "";
  form.querySelector("[data-saves]").click();
});
on("focusin", "[list=time-zones]", ({ list }) => list.replaceChildren(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => new Option(zone))));
