// <sql-page>: runs a query, and charts, downloads or makes a pipeline of it.

import { byId, on, saveFile, toast } from "../dom.js";
import { call, posting, requestBody } from "../server.js";
import { visit } from "../work_area.js";
import { afterPause, markFault, setContent } from "./faults.js";
import { newPipeline, selectAll } from "./new_parts.js";
import { startNextWith } from "./pipeline_editor.js";
import { Results } from "./results.js";
import { sqlName } from "./sql_names.js";

class SqlPage extends HTMLElement {
  #checkSoon = afterPause(() => this.#check());
  #editor;
  #results;
  #choices;
  #ran; // the query whose result is shown, and its table

  connectedCallback() {
    if (this.#editor) return;
    this.#editor = this.querySelector("sql-editor");
    this.#results = new Results(this.querySelector(".results"));
    this.#results.shown.append(this.querySelector("template").content);
    this.#choices = this.querySelector(".chart-choices");
    this.#choices.addEventListener("change", () => this.actions.showChart());
    this.#editor.addEventListener("input", () => this.#edited());

    const { sql, queries } = this.dataset;
    this.querySelector("textarea").value = queries ? selectAll(queries) : sql || (sessionStorage.getItem(this.#storageKey) ?? "");
    history.replaceState({ htmx: true }, "", "/sql"); // a reload then keeps what is typed next
    this.#edited();
    if (queries) this.actions.run();
  }

  /** A dataset may have come or changed. */
  follow() {
    this.#checkSoon();
  }

  disconnectedCallback() {
    if (!this.isConnected) this.#results.cancel();
  }

  get #storageKey() {
    return `sql of ${this.dataset.person}`;
  }

  get #sql() {
    return this.querySelector("textarea").value;
  }

  /** The actions that buttons name in `data-do`. */
  actions = {
    run: () => (this.#sql.trim() ? this.#run(this.#sql) : this.#editor.focus()),
    insert: ({ value }) => this.#editor.insert(sqlName(value)),
    queryDataset: ({ value }) => {
      this.#editor.value = selectAll(value); // Undo brings the earlier text back
      this.#edited();
      return this.actions.run();
    },
    showTable: () => {
      this.#results.cancel();
      this.#results.problem.replaceChildren();
      this.#showAs("showTable");
      this.#results.shown.replaceChildren(...this.#ran.table);
    },
    showChart: () => {
      this.#showAs("showChart");
      const { kind, x, y, series } = Object.fromEntries(new FormData(this.#choices));
      return this.#results.draw("show_chart", { sql: this.#ran.sql, kind, x, y: [y], series: series || null });
    },
    download: (button) => {
      button.closest("[popover]").hidePopover();
      return this.#results.work("Writing the file…", (signal) => download(this.#ran.sql, button.value, signal));
    },
    saveAsPipeline: async () => {
      const sql = this.#sql;
      startNextWith(newPipeline((await call("check_query", { sql })).tables, sql));
      await visit("/new/pipeline");
    },
  };

  #edited() {
    this.querySelector("[data-fault]").hidden = false;
    this.#checkSoon();
    sessionStorage.setItem(this.#storageKey, this.#sql);
  }

  async #check() {
    const sql = this.#sql;
    const { fault } = sql.trim() ? await call("check_query", { sql }) : {};
    if (sql === this.#sql) setContent(this.querySelector("[data-fault]"), markFault(this.#editor, sql, fault));
  }

  async #run(sql) {
    const [wasChart, tools] = [!this.#choices.hidden, this.querySelector("[data-needs-rows]")];
    tools.hidden = true;
    this.querySelector("[data-fault]").hidden = true; // the result says the same
    this.#showAs("showTable");
    if (!(await this.#results.draw("query", { sql }))) return;
    this.#ran = { sql, table: [...this.#results.shown.childNodes] };
    tools.hidden = false;
    const fits = offerColumns(this.#choices, [...this.querySelector("[data-result-columns]").options]);
    if (wasChart && fits) await this.actions.showChart();
  }

  #showAs(action) {
    for (const button of this.querySelectorAll(".segments button")) button.ariaPressed = button.dataset.do === action;
    this.#choices.hidden = action !== "showChart";
  }
}

/** Keeps the choices if the columns are the same, and says so. Otherwise it guesses. */
function offerColumns(form, columns) {
  const { kind, x, y, series } = form.elements;
  const names = columns.map(({ value }) => value);
  if (JSON.stringify(names) === JSON.stringify([...x.options].map(({ value }) => value))) return true;
  for (const select of [x, y, series]) select.replaceChildren(...names.map((name) => new Option(name, name)));
  series.prepend(new Option("Nothing", "", true, true));
  const isNumber = ({ dataset }) => dataset.type === "number";
  const across = columns.find((each) => !isNumber(each)) ?? columns[0];
  x.value = across.value;
  y.value = (columns.findLast((each) => isNumber(each) && each !== across) ?? columns.at(-1)).value;
  if ("repeats" in across.dataset) series.value = columns.find((each) => !isNumber(each) && each !== across)?.value ?? "";
  kind.value = /^(DATE|TIMESTAMP)/.test(across.dataset.type) ? "line" : isNumber(across) ? "scatter" : "bar";
  return false;
}

async function download(sql, format, signal) {
  saveFile(`query.${format}`, await requestBody("/editor/download", (response) => response.blob(), posting({ sql, format }, signal)));
}

on("click", "sql-page [data-do]", async (button) => {
  try {
    await button.closest("sql-page").actions[button.dataset.do](button);
  } catch (problem) {
    toast(problem);
  }
});
document.addEventListener("workspace-changed", () => byId("sql-page")?.follow());
customElements.define("sql-page", SqlPage);
