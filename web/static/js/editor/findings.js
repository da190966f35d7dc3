// Shows what `check_pipeline` found, each thing beside the part that it is about.

import { byId, counted, element, problemBox } from "../dom.js";
import { markFault, setContent } from "./faults.js";

const isBlank = (card) => [...card.querySelectorAll("input, textarea")].every((field) => !field.value || !field.checkVisibility());

export function showFindings(form, facts) {
  const whole = form.form.querySelector("[data-part=pipeline]");
  const boxes = new Map([...form.form.querySelectorAll("[data-problems]")].map((slot) => [slot.closest("[data-part]"), []]));
  const tables = new Map();
  form.cards("sources").forEach((card, at) => {
    boxes.get(card).push(...showSource(card, facts.sources[at], facts.run_values));
    if (card.edits.dataset) tables.set(facts.sources[at].table, facts.sources[at].columns ?? []);
  });
  form.cards("stages").forEach((card, at, all) => {
    const { columns, fault } = facts.stages[at];
    const editor = card.querySelector("sql-editor");
    editor.tables = Object.fromEntries(tables);
    const faults = markFault(editor, card.edits.sql, fault);
    if (fault?.code === "UNKNOWN_SOURCE") faults[0]?.append(offerOfSource(fault));
    boxes.get(card).push(...faults);
    const gives = card.querySelector("[data-gives]");
    gives.textContent = [columns && counted(columns.length, "column"), at > 0 && at === all.length - 1 && "the result"].filter(Boolean).join(" · ");
    gives.title = (columns ?? []).map(({ name, type }) => `${name} ${type}`).join("\n");
    if (card.edits.name) tables.set(card.edits.name.toLowerCase(), columns ?? []);
  });
  byId("result-columns").replaceChildren(...(facts.stages.at(-1).columns ?? []).map(({ name }) => new Option(name)));

  for (const control of form.form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  for (const { path, message } of facts.problems) {
    const [key, at] = path;
    const card = form.cards(String(key))[Number.isInteger(at) ? at : 0] ?? whole;
    const control = [...card.querySelectorAll("[data-key]")].find(({ dataset }) => path.includes(dataset.key));
    if (control?.validity.valueMissing || (key === "checks" && isBlank(card))) continue; // Save points it out; until then it is just not typed yet
    if (control) control.ariaInvalid = true;
    boxes.get(card).push(problemBox({ message }));
  }
  if (facts.deploy_problem) boxes.get(form.cards("destination")[0]).push(problemBox(facts.deploy_problem, "warn"));
  for (const [card, found] of boxes) setContent(card.querySelector("[data-problems]"), found);
  form.lock();
}

/** A button, if the table that a stage cannot find is a dataset. */
function offerOfSource({ message }) {
  const [, name] = message.split("`");
  if (![...byId("dataset-names").options].some(({ value }) => value === name)) return "";
  const button = Object.assign(element("button", "small", `Add ${name} as a source`), { type: "button" });
  Object.assign(button.dataset, { add: "sources", source: name });
  return button;
}

function showSource(card, { columns, event_fields, can_trigger, warning }, runValues) {
  const { edits: part, mapping } = card;
  const badge = card.querySelector("[data-warn]");
  Object.assign(badge, { hidden: !warning, title: warning?.message.replaceAll("`", "") ?? "" });
  card.querySelector("[data-never]").hidden = can_trigger;

  mapping.offer(event_fields, true);
  const startsRuns = (part.trigger_on_update && can_trigger) || part.only_new_rows;
  const matters = startsRuns && (mapping.rows.children.length || runValues.length);
  mapping.box.hidden = !matters && !mapping.box.querySelector(":invalid");

  const listing = card.querySelector("[data-columns]");
  listing.hidden = !columns;
  listing.firstElementChild.textContent = counted(columns?.length ?? 0, "column");
  setContent(listing.lastElementChild, (columns ?? []).flatMap(({ name, type }) => [element("dt", "name", name), element("dd", "muted", type)]));

  const remedy = `Give that name under Available as, or turn off ${part.only_new_rows ? "Read only new rows" : "Trigger on update"}.`;
  return warning ? [problemBox({ message: warning.message, hint: remedy }, "warn")] : [];
}
