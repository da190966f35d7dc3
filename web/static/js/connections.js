// The forms of connections. templates/connections draws them.

import { after } from "./actions.js";
import { settingsIn } from "./app_forms.js";
import { readers } from "./arguments.js";
import { byId, on } from "./dom.js";
import { visit } from "./work_area.js";

/** A secret that is left out is kept, and one that is null is removed. */
readers.connection = (form) => {
  const config = settingsIn(form, () => true);
  for (const { dataset, value } of form.querySelectorAll("[data-lines]")) {
    config[dataset.lines] = value.split("\n").map((line) => line.trim()).filter(Boolean);
  }
  for (const { dataset } of form.querySelectorAll("[data-forgets]:checked")) config[dataset.forgets] = null;
  for (const { dataset, value } of form.querySelectorAll("[data-secret]")) if (value) config[dataset.secret] = value;
  const { name, same_database: moved } = form.elements;
  return { ...(name && { name: name.value.trim() }), ...(moved?.checked && { same_database: true }), config };
};

on("click", "[data-external]", ({ dataset }) => {
  const { table, name } = byId("new-external").elements;
  table.value = dataset.external;
  name.value = dataset.external.toLowerCase().replace(/\W+/g, "_").replace(/^_+|_+$/g, "");
});

for (const operation of ["create_connection", "update_connection"]) after(operation, ({ name }) => visit(`/connections/${name.toLowerCase()}`));
after("delete_connection", () => visit("/connections"));
after("create_external_dataset", ({ name }) => visit(`/datasets/${name.toLowerCase()}`));
