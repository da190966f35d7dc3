// <sql-editor><textarea aria-label="…">…</textarea></sql-editor>
//
// The textarea keeps the value and fires `input`, so a form needs to know nothing of the editor.
// Completion offers every dataset, unless `data-tables` maps the names that the SQL may use to
// datasets, as in {"inputs.lines": "order_lines"}, or a script sets `tables` to columns by name.
// Mod-Enter presses the nearest [data-runs] button, and Mod-S the nearest [data-saves].

import { call } from "../server.js";

let schemas; // of all datasets, which is much to fetch at every focus
const forgetSchemas = () => (schemas = null);
document.addEventListener("workspace-changed", forgetSchemas);

class SqlEditor extends HTMLElement {
  tables;
  #datasets = {};
  #view;
  #marks = [];
  #original;

  get field() {
    return this.querySelector("textarea");
  }

  get value() {
    return this.field.value;
  }

  set value(text) {
    this.field.value = text;
    this.#view?.show(text);
  }

  /** Each has a `message`, and a `start` and an `end` that count UTF-16 units. */
  set marks(marks) {
    this.#marks = marks;
    this.#view?.mark(marks);
  }

  async connectedCallback() {
    const { CodeView } = await import("./code_view.js");
    if (this.shadowRoot) return;
    const { field } = this;
    const hadFocus = field.matches(":focus");
    this.#original = field.defaultValue;
    this.#view = new CodeView(this.attachShadow({ mode: "open", delegatesFocus: true }), field, {
      tables: () => this.tables ?? this.#datasets,
      edited: (text) => {
        field.value = text;
        field.dispatchEvent(new Event("input", { bubbles: true }));
      },
    });
    this.#view.mark(this.#marks);
    this.#follow();
    if (hadFocus) this.focus();
    new MutationObserver(() => this.#follow()).observe(field, { attributes: true, childList: true, characterData: true, subtree: true });
    field.form?.addEventListener("reset", () => this.#view.show(field.defaultValue));
    field.addEventListener("invalid", (event) => {
      event.preventDefault(); // the browser cannot point at a field that it does not draw
      this.focus();
    });
    this.addEventListener("focusin", () => this.tables || this.#findDatasets().catch(forgetSchemas));
  }

  focus() {
    (this.#view ?? this.field).focus();
  }

  /** Types at the cursor. */
  insert(text) {
    this.#view?.insert(text);
  }

  /** A live refresh may bring a new text, which replaces the old one unless that was edited. */
  #follow() {
    const { field } = this;
    if (field.defaultValue !== this.#original) {
      const isEdited = this.#view.text !== this.#original.replace(/\r\n?/g, "\n");
      this.value = isEdited ? this.#view.text : field.defaultValue;
      this.#original = field.defaultValue;
    }
    if (field.ariaLabel) this.#view.label(field.ariaLabel);
    field.removeAttribute("aria-label"); // one thing has the name
  }

  async #findDatasets() {
    const { datasets } = await (schemas ??= call("list_columns"));
    const columns = new Map(datasets.map((each) => [each.name, each.columns]));
    const named = this.dataset.tables ? Object.entries(JSON.parse(this.dataset.tables)) : datasets.map(({ name }) => [name, name]);
    this.#datasets = Object.fromEntries(named.map(([name, dataset]) => [name, columns.get(dataset) ?? []]));
  }
}

function nearest(start, selector) {
  for (let around = start; around && around.id !== "work"; around = around.parentElement) {
    const button = [...around.querySelectorAll(selector)].find((each) => each.checkVisibility());
    if (button) return button;
  }
}

document.addEventListener("keydown", (event) => {
  const selector = { enter: "[data-runs]", s: "[data-saves]" }[event.key?.toLowerCase()];
  if (!selector || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey) return;
  const page = document.querySelector("#work > *");
  const start = event.target.contains(page) ? page : event.target;
  const button = page?.contains(start) && !start.closest("dialog, [popover]") && nearest(start, selector);
  if (!button) return;
  event.preventDefault();
  event.stopPropagation();
  button.dispatchEvent(new CustomEvent("shortcut", { bubbles: true, cancelable: true })) && button.click();
}, { capture: true });

customElements.define("sql-editor", SqlEditor);
