// The "Provide run values" dialog. It remembers its entries for as long as its editor is open.

import { withRunValues } from "../arguments.js";
import { refusalIn } from "../dom.js";

export class RunValues {
  #remembered = new Map();
  #act;

  /** `lastValues` gives those of the last run. */
  constructor(form, lastValues) {
    Object.assign(this, { form, lastValues });
    [this.problem, this.button] = ["[data-problem]", ".primary"].map((selector) => form.querySelector(selector));
    form.addEventListener("input", ({ target }) => this.#remembered.set(target.name, target.value));
    form.addEventListener("submit", () => this.#submit());
  }

  /**
   * Calls `act` with a run context for `names`, asking first if there are any. While `act` works the
   * dialog stays, to show a refusal. `quickly` skips it when every value is remembered.
   */
  async provide(names, { label, purpose, fromLastRun, quickly }, act) {
    if (!this.form.isConnected) return;
    if (!names.length) return act(null);
    const fields = names.map((name) => this.#field(name, fromLastRun));
    const inputs = fields.map((field) => field.querySelector("input"));
    this.form.querySelector("[data-fields]").replaceChildren(...fields);
    const empty = inputs.find((input) => !input.value);
    if (quickly && !empty) return act(this.#context());
    this.#act = act;
    this.form.querySelector("[data-purpose]").textContent = purpose;
    this.button.textContent = label;
    this.problem.replaceChildren();
    this.form.showPopover();
    (empty ?? inputs[0]).select();
    (empty ?? inputs[0]).focus();
  }

  #field(name, fromLastRun) {
    const field = this.form.querySelector("template").content.firstElementChild.cloneNode(true);
    const [label, input] = field.children;
    const values = this.lastValues();
    const last = Object.hasOwn(values, name) ? values[name] : "";
    const lastText = typeof last === "string" ? last : JSON.stringify(last);
    label.textContent = input.name = `run.${name}`;
    input.dataset.runValue = last === "" ? "" : typeof last === "string" ? "text" : "literal";
    input.placeholder = lastText && `The last run had ${lastText}`;
    input.value = this.#remembered.get(input.name) ?? (fromLastRun ? lastText : "");
    return field;
  }

  #context() {
    return withRunValues(this.form, {}).context;
  }

  async #submit() {
    if (this.form.ariaBusy) return;
    this.form.ariaBusy = true;
    this.problem.replaceChildren();
    try {
      await this.#act(this.#context());
      this.form.hidePopover();
    } catch (problem) {
      this.problem.append(refusalIn(this.form, problem));
      this.form.showPopover(); // it may have been closed meanwhile
    }
    this.form.ariaBusy = null;
  }
}
