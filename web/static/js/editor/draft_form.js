// The form of the Working view. Each control writes one field of the draft, in place, so that
// whatever the form does not show is saved as it came.

import { byId } from "../dom.js";
import { readField, showField } from "./fields.js";
import { NEW_PARTS } from "./new_parts.js";
import { RunMapping } from "./run_mapping.js";

const SCHEDULE_FIELDS = Object.fromEntries(["date", "previous_date", "time"].map((name) => [name, `{{ schedule.${name} }}`]));
const LABELS = { sources: "Source", stages: "Stage", checks: "Check" };

export class DraftForm {
  draft;

  constructor(form, { mayEdit, edited }) {
    Object.assign(this, { form, mayEdit, edited });
    form.addEventListener("input", ({ target }) => this.#typed(target));
    form.addEventListener("click", ({ target }) => this.#pressed(target.closest("[data-add], [data-remove], [data-move]")));
    form.addEventListener("invalid", ({ target }) => target.closest("details")?.toggleAttribute("open", true), { capture: true });
  }

  load(draft) {
    this.draft = draft;
    for (const box of this.form.querySelectorAll("[data-part=pipeline]")) this.#fill(box, draft);
    for (const key of Object.keys(NEW_PARTS)) {
      this.#list(key).replaceChildren(...[draft[key] ?? []].flat().map((part) => this.#card(key, part)));
    }
    this.#arrange();
  }

  /** The elements of the parts under `key`, in the draft's order. Each has the part that it `edits`. */
  cards(key) {
    return [...(this.#list(key)?.children ?? [])];
  }

  /** Run mappings add controls later. */
  lock() {
    if (this.mayEdit) return;
    for (const control of this.form.querySelectorAll("input, select, textarea, button:not([data-runs])")) {
      control[control.matches("textarea, input:not([type])") ? "readOnly" : "disabled"] = true;
    }
  }

  #list(key) {
    return this.form.querySelector(`[data-holds-parts="${CSS.escape(key)}"] [data-parts]`);
  }

  #card(key, part) {
    const card = document.importNode(byId(`part-${key}`).content.firstElementChild, true);
    this.#fill(card, part);
    const box = card.querySelector("[data-mapping]");
    if (box) card.mapping = new RunMapping(box, part);
    if (key === "schedule") card.mapping.offer(SCHEDULE_FIELDS, false);
    if (part.alias || part.only_new_rows) card.querySelector("[data-options]").open = true;
    return card;
  }

  #fill(card, part) {
    card.edits = part;
    for (const control of card.querySelectorAll("[data-key]")) showField(control, part[control.dataset.key]);
    showWhatApplies(card);
  }

  #typed(control) {
    const card = control.closest("[data-part]");
    const decides = control.matches("[data-decides]");
    if (decides) showWhatApplies(card);
    for (const each of [control, ...(decides ? card.querySelectorAll("[data-when] [data-key]") : [])]) {
      if (each.dataset.key) card.edits[each.dataset.key] = readField(each);
    }
    this.edited();
  }

  #pressed(button) {
    if (!button) return;
    const key = button.dataset.add ?? button.closest("[data-holds-parts]").dataset.holdsParts;
    let [card, focused] = [button.closest("[data-part]"), this.form.querySelector(`[data-add=${key}]`)];
    if (button.dataset.source) {
      this.#list(key).append(this.#card(key, { ...NEW_PARTS.sources(), dataset: button.dataset.source }));
      focused = card.querySelector("sql-editor");
      button.remove();
    } else if (button.dataset.add) {
      card = this.#list(key).appendChild(this.#card(key, NEW_PARTS[key](this.draft)));
      focused = card.querySelector("[data-key]");
      focused.select?.(); // typing replaces a suggested name
    } else if (button.dataset.move) {
      if (button.dataset.move < 0) card.after(card.previousElementSibling);
      else card.before(card.nextElementSibling);
      focused = card.querySelector("[data-key]");
    } else if (key !== "stages" || !card.edits.sql.trim() || confirm(`Remove the stage ${card.edits.name ?? ""} and its SQL?`)) {
      card.remove();
    } else return;
    const parts = this.cards(key).map((each) => each.edits);
    this.draft[key] = Array.isArray(this.draft[key]) ? parts : (parts[0] ?? null);
    this.#arrange();
    (button.dataset.move && !button.disabled ? button : focused).focus();
    this.edited();
  }

  /** What depends on how many parts there are, and on their order. */
  #arrange() {
    for (const [key, label] of Object.entries(LABELS)) this.cards(key).forEach((card, at) => (card.ariaLabel = `${label} ${at + 1}`));
    this.cards("stages").forEach((card, at, all) => {
      card.querySelector("textarea").ariaLabel = `SQL of stage ${at + 1}`;
      for (const button of card.querySelectorAll("[data-move], [data-remove]")) {
        Object.assign(button, { hidden: all.length === 1, disabled: !all[at + Number(button.dataset.move ?? 0)] });
      }
    });
    for (const key of ["destination", "schedule"]) this.form.querySelector(`[data-add=${key}]`).hidden = Boolean(this.draft[key]);
    this.form.querySelector("[data-waiting]").hidden = this.draft.sources.length < 2 && !this.draft.wait_for_all_sources;
    this.lock();
  }
}

function showWhatApplies(card) {
  const chosen = card.querySelector("[data-decides]")?.value;
  for (const each of card.querySelectorAll("[data-when]")) each.hidden = !each.dataset.when.split(" ").includes(chosen);
}
