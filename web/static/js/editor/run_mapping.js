// The rows of a source's or a schedule's run mapping: a template, and the name that it gives.

import { byId } from "../dom.js";
import { spelled } from "./fields.js";

const unspaced = (template) => template.replace(/\s/g, "").toLowerCase();

export class RunMapping {
  #drawnFor;

  /** `part.run_mapping` changes only when a row is edited. */
  constructor(box, part) {
    Object.assign(this, { box, part, rows: box.querySelector("[data-rows]") });
    box.addEventListener("input", () => this.#read());
    box.querySelector("[data-add-entry]").addEventListener("click", () => this.#add("", "").querySelector("textarea").focus());
  }

  /** `offered` are templates by their own names. With `isDefault`, no mapping means all of them. */
  offer(offered, isDefault) {
    if (this.#drawnFor === spelled(offered)) return;
    this.#drawnFor = spelled(offered);
    this.byDefault = isDefault && offered;
    const entries = Object.entries(this.part.run_mapping ?? (this.byDefault || {}));
    const used = new Set(entries.map(([, template]) => unspaced(template)));
    const unused = Object.values(offered).filter((template) => !used.has(unspaced(template)));
    this.rows.replaceChildren();
    for (const [name, template] of [...entries, ...unused.map((each) => ["", each])]) this.#add(name, template);
  }

  #add(name, template) {
    const row = document.importNode(byId("mapping-entry").content.firstElementChild, true);
    row.querySelector("[data-label]").textContent = this.box.dataset.fieldLabel;
    row.querySelector("[data-template]").value = template;
    row.querySelector("[data-name]").value = name;
    return this.rows.appendChild(row);
  }

  #read() {
    const mapping = new Map();
    for (const row of this.rows.children) {
      const field = row.querySelector("[data-name]");
      const name = field.value.trim();
      field.setCustomValidity(mapping.has(name) ? `Two values are called ${name}. Rename one.` : "");
      if (name) mapping.set(name, row.querySelector("[data-template]").value);
    }
    const typed = Object.fromEntries(mapping);
    this.part.run_mapping = this.byDefault && spelled(typed) === spelled(this.byDefault) ? null : typed;
  }
}
