// The form of a sync, which templates/syncs/form.html draws, and where its pages lead afterwards.

import { after } from "./actions.js";
import { isEdited, readers } from "./arguments.js";
import { byId, on } from "./dom.js";
import { visit } from "./work_area.js";

const rowsOf = (form) => [...form.querySelectorAll("[data-table]")];
const part = (row, name) => row.querySelector(`[data-part=${name}]`);
const isChosen = (row) => part(row, "chosen").checked;

/** Which parts of the form have a say, by the words in their `data-if`. */
function conditions({ elements: { into, read_mode, write_mode, cron } }) {
  const [target, snapshots] = [into.value !== "", read_mode.value === "snapshot_only"];
  const upserts = write_mode.value === "upsert" && (target || !snapshots);
  const [cursors, scheduled] = [snapshots && write_mode.value !== "overwrite", snapshots && cron.value.trim() !== ""];
  return { target, datasets: !target, snapshots, cursors, scheduled, upserts, keyless: !upserts };
}

function arrange(form) {
  const { read_mode, write_mode, filter, all } = form.elements;
  if (read_mode.value !== "snapshot_only" && write_mode.value === "overwrite") write_mode.value = "upsert";
  const holds = conditions(form);
  for (const each of form.querySelectorAll("[data-if]")) each.hidden = !each.dataset.if.split(" ").every((word) => holds[word]);
  const rows = rowsOf(form);
  for (const row of rows) {
    row.hidden = !JSON.parse(row.dataset.table).toLowerCase().includes(filter?.value.trim().toLowerCase() ?? "");
    for (const field of row.querySelectorAll("[data-part]:not([type=checkbox])")) field.disabled = !isChosen(row);
  }
  const shown = rows.filter((row) => !row.hidden);
  all.checked = shown.length > 0 && shown.every(isChosen);
  all.indeterminate = !all.checked && shown.some(isChosen);
  form.querySelector("[data-count]").textContent = `${rows.filter(isChosen).length} of ${rows.length} chosen`;
}

/** Unless they were edited they go back as they came, since a column's name may hold a comma. */
function keysIn(row) {
  const field = part(row, "keys");
  if (!field || !isEdited(field)) return JSON.parse(row.dataset.keys);
  return field.value.split(",").map((key) => key.trim()).filter(Boolean);
}

readers.sync = (form) => {
  const { name, into, read_mode, write_mode, cron, time_zone, by_day } = form.elements;
  const { target, snapshots, cursors, scheduled } = conditions(form);
  const place = target ? "target_table" : "dataset";
  const tables = rowsOf(form).filter(isChosen).map((row) => ({
    name: JSON.parse(row.dataset.table),
    [place]: part(row, place).value || null,
    cursor: (cursors && part(row, "cursor").value) || null,
    keys: keysIn(row),
  }));
  if (!tables.length) throw { message: "Choose at least one table to copy." };
  return {
    name: name.value.trim(),
    target: into.value || null,
    tables,
    read_mode: read_mode.value,
    write_mode: write_mode.value,
    schedule: scheduled ? { cron: cron.value.trim(), time_zone: time_zone.value.trim() || "UTC" } : null,
    partition_by_sync_time: snapshots && !target && by_day.checked,
  };
};

on("input", "#sync-form", (form, { target }) => {
  if (target.name === "all") for (const row of rowsOf(form)) if (!row.hidden) part(row, "chosen").checked = target.checked;
  arrange(form);
});
on("keydown", "#sync-form [name=filter]", (_, event) => event.key === "Enter" && event.preventDefault());
document.addEventListener("htmx:after:swap", () => byId("sync-form") && arrange(byId("sync-form")));
for (const operation of ["create_sync", "update_sync"]) after(operation, ({ name }) => visit(`/syncs/${name.toLowerCase()}`));
// The answer waits for the source to let go, and a live refresh may have removed the form by then.
after("delete_sync", ({ name }) => location.pathname === `/syncs/${name}` && visit("/syncs"));
