// <pipeline-editor>: saves, previews, deploys and runs. The draft lives here, out of a live
// refresh's reach; what is stored arrives in `data-stored`, which a refresh keeps current.

import { parseExactly } from "../arguments.js";
import { say } from "../conversation.js";
import { byId, on, problemBox, refusalIn, toast } from "../dom.js";
import { call } from "../server.js";
import { isUnavailable, setUnavailable } from "../unavailable.js";
import { refresh } from "../work_area.js";
import { DraftForm } from "./draft_form.js";
import { afterPause } from "./faults.js";
import { spelled } from "./fields.js";
import { showFindings } from "./findings.js";
import "./leaving.js";
import { newPipeline, selectAll } from "./new_parts.js";
import { drawInto, Results } from "./results.js";
import { RunValues } from "./run_values.js";
import { parseStored, Saving } from "./saving.js";
import "./sql_editor.js";
import { definitionIn, showView } from "./views.js";

const PREVIEW_ROWS = 200;
const FIRST_RUN = "The dry run and the first run use these.";
let handedOver;

/** The next new pipeline starts as `draft`. */
export const startNextWith = (draft) => (handedOver = draft);

class PipelineEditor extends HTMLElement {
  #saving = new Saving();
  #checkSoon = afterPause(() => this.#check());
  #form;
  #results;
  #runValues;
  #heard;

  connectedCallback() {
    if (this.#form) return;
    const mayEdit = !isUnavailable(this.#button("save"));
    this.address = location.href;
    this.#form = new DraftForm(byId("draft"), { mayEdit, edited: () => this.#edited() });
    this.#results = new Results(this.querySelector(".results"));
    this.#runValues = new RunValues(byId("editor-values"), () => parseExactly(this.dataset.lastValues ?? "{}"));
    const { source, stored } = this.dataset;
    const blank = source ? newPipeline([source], selectAll(source)) : newPipeline([], "");
    this.#heard = stored;
    this.#open(stored ? parseStored(stored) : { version: null, definition: blank }, stored ? undefined : handedOver);
    handedOver = undefined;
  }

  disconnectedCallback() {
    if (!this.isConnected) this.#results.cancel();
  }

  get isUnsaved() {
    return this.#saving.differsFrom(this.#form.draft);
  }

  get #name() {
    return this.#form.draft.name?.toLowerCase();
  }

  /** Whether the saved draft is the Deployed definition. Just after a save, the page does not know yet. */
  get #isDeployed() {
    return this.dataset.deployed === String(this.#saving.version);
  }

  moveTo(address) {
    history.replaceState({ htmx: true }, "", address);
    this.address = location.href;
  }

  /** After a refresh. Someone else's save replaces the draft only if nothing has been typed. */
  follow() {
    const { stored } = this.dataset;
    if (this.#saving.isBusy) return;
    if (stored !== this.#heard) this.#saving.heard(parseStored((this.#heard = stored)));
    this.address = location.href;
    if (this.#isDeployed) byId("awaits-card")?.remove();
    if (this.#saving.theirs?.version && !this.isUnsaved) this.#open(this.#saving.newest());
    this.#show();
    this.#checkSoon(); // a source's columns may have changed
  }

  /** The actions that buttons name in `data-do`. */
  actions = {
    save: () => this.#save({ overTheirs: false }),
    overwrite: () => this.#save({ overTheirs: true }),
    discard: () => {
      if (confirm("Discard your unsaved changes?")) this.#open(this.#saving.newest());
      refresh(); // the pipeline may be gone
    },
    preview: (button, quickly) => this.#preview(button.closest("[data-part]"), quickly),
    deploy: () => this.#deploy(),
    review: () => this.#review(),
    run: (button) => this.#run(button.dataset.needs.split(" ").filter(Boolean)),
    closePreview: () => {
      this.#results.cancel();
      this.#results.pane.hidden = true;
    },
    openVersion: (button) => {
      if (this.isUnsaved && !confirm("Replace your unsaved changes with this version?")) return;
      this.#open(this.#saving.newest(), definitionIn(button.closest("[data-definition]")));
      showView("working");
    },
  };

  #button(action) {
    return this.querySelector(`#draft-actions [data-do=${action}]`);
  }

  #open({ version, definition }, draft = definition) {
    this.#saving.startFrom(version, definition);
    this.#form.load(draft);
    this.#tell();
    this.#show();
    this.#check().catch(() => {}); // the page reports a lost connection
  }

  #edited() {
    if (!this.querySelector("#told").querySelector(".bad")) this.#tell(); // a refusal stays while it is being fixed
    this.#show();
    this.#checkSoon();
  }

  #tell(...boxes) {
    this.querySelector("#told").replaceChildren(...boxes);
  }

  #show() {
    const { isUnsaved } = this;
    const { version, theirs } = this.#saving;
    byId("unsaved").hidden = !isUnsaved;
    byId("unsaved").dataset.unsaved = isUnsaved && version ? this.#name : "";
    this.querySelector("[data-only-new]").hidden = Boolean(version);
    this.#button("discard").hidden = !isUnsaved || !version;
    if (this.#form.mayEdit) {
      const reason = !version ? "Save this pipeline before deploying it" : isUnsaved ? "Save your changes before deploying" : "";
      for (const button of this.querySelectorAll("[data-do=deploy], [data-do=review]")) setUnavailable(button, reason);
      this.#button("save").classList.toggle("primary", Boolean(reason));
      this.#button("deploy").classList.toggle("primary", !reason && !this.#isDeployed);
    }
    byId("conflict").hidden = !theirs;
    if (theirs) {
      const what = theirs.version ? `${theirs.saved_by} saved version ${theirs.version}` : "This pipeline was deleted";
      const headline = this.querySelector("[data-headline]");
      if (!headline.textContent.startsWith(what)) headline.textContent = `${what} while you were editing.`;
      for (const part of this.querySelectorAll("[data-has-theirs]")) part.hidden = !theirs.version;
    }
    document.dispatchEvent(new Event("viewing-changed"));
  }

  async #check() {
    const { draft } = this.#form;
    const [asked, { theirs }] = [spelled(draft), this.#saving];
    const facts = await call("check_pipeline", { draft });
    if (!this.isConnected || asked !== spelled(this.#form.draft)) return facts;
    showFindings(this.#form, facts);
    if (theirs?.version) await drawInto(this.querySelector("[data-diff]"), "/editor/diff", { before: theirs.definition, after: draft });
    return facts;
  }

  async #save(options) {
    const [saving, isNew] = [this.#saving, !this.#saving.version];
    if (saving.isBusy || !byId("draft").reportValidity()) return;
    if (!isNew && !this.isUnsaved && !saving.theirs) return this.#tell(problemBox({ message: `There is nothing to save: this is Working version ${saving.version}.` }, ""));
    const name = this.#name;
    this.#tell();
    const isSaved = await saving.save(this.#form.draft, options).catch((problem) => this.#tell(refusalIn(this, problem)));
    if (!this.isConnected) return;
    if (isSaved) {
      this.#tell(problemBox({ message: `Saved as Working version ${saving.version}. No data changes until it is deployed.` }, "good"));
      if (isNew) this.moveTo(`/pipelines/${name}`);
      if (isNew && name !== this.#name) this.#form.load({ ...this.#form.draft, name }); // retyped while it was being saved
    } else if (isSaved === false) {
      this.#tell(problemBox({ message: "Nothing was saved, because the pipeline has changed since you opened it." }, "warn"));
    }
    this.follow();
    refresh();
  }

  async #preview(card, quickly) {
    const facts = await this.#check();
    const at = this.#form.cards("stages").indexOf(card);
    const names = [...this.querySelectorAll(":is(.inputs, .stages) [required]")];
    if (!facts.stages[at] || !names.every((each) => each.reportValidity())) return;
    const options = { label: "Preview", purpose: "The preview uses these, and writes nothing.", quickly };
    return this.#runValues.provide(facts.stages[at].run_values, options, (run_context) => {
      // Only what the rows depend on must be finished. The destination adds a deploy's warnings.
      const { sources, stages, destination } = this.#form.draft;
      const isSound = !facts.problems.some(({ path }) => path[0] === "destination");
      const draft = { name: this.#saving.version ? this.#name : "draft", sources, stages, ...(isSound && { destination }) };
      this.querySelector("[data-subject]").textContent = card.edits.name;
      this.#results.draw("preview_pipeline", { ...draft, stage: card.edits.name, run_context, limit: PREVIEW_ROWS });
    });
  }

  /** Calls `act` with a deploy's arguments. One that changes nothing needs no run values. */
  async #withDeployArguments(label, act) {
    const given = { name: this.#name, expected_version: this.#saving.version };
    const names = this.#isDeployed ? [] : (await this.#check()).run_values;
    return this.#runValues.provide(names, { label, purpose: FIRST_RUN }, (initial_run_context) => act({ ...given, initial_run_context }));
  }

  /** The warning that a dataset's rows are about to be taken over must come before the deploy, so that one gets a card. */
  async #deploy() {
    if (!this.#form.draft.destination) {
      this.querySelector("[data-add=destination]").focus();
      return this.#tell(problemBox({ message: "Add a destination before deploying this pipeline." }, "warn"));
    }
    const taken = await this.#rowsTakenOver();
    if (!taken) return this.#deployAtOnce();
    const message = `\`${taken}\` holds rows that this pipeline did not write. To deploy, confirm its card in the chat.`;
    this.#tell(Object.assign(problemBox({ message }, "warn"), { id: "awaits-card" }));
    return this.#review();
  }

  async #rowsTakenOver() {
    const target = this.#form.draft.destination.dataset.toLowerCase();
    if (target === this.dataset.produces) return null;
    const { datasets } = await call("list_datasets", { contains: target });
    return datasets.find(({ name, kind, rows }) => name === target && kind === "materialized" && rows)?.name;
  }

  #deployAtOnce() {
    return this.#withDeployArguments("Deploy", async (args) => {
      const isSame = this.#isDeployed;
      this.#tell(problemBox({ message: "Checking it with a dry run…" }, "busy"));
      const { deployed_version, run_id, warnings } = await call("deploy_pipeline", args).finally(() => this.#tell());
      const outcome = run_id ? " and started its first run" : ", and started no run";
      const message = isSame && !run_id ? "Working is the same as Deployed, so nothing changed and no run started. Use Run, in the Deployed view." : `Deployed version ${deployed_version}${outcome}.`;
      this.#tell(problemBox({ message }, run_id ? "good" : ""), ...warnings.map((each) => problemBox(each, "warn")));
      refresh();
    }).catch((problem) => (this.isConnected ? this.#tell(refusalIn(this, problem)) : toast(problem)));
  }

  #review() {
    byId("more").hidePopover();
    return this.#withDeployArguments("Show the card", (args) => say(`/deploy_pipeline ${JSON.stringify(args)}`));
  }

  #run(names) {
    const options = { label: "Run", purpose: "The Deployed version runs with these, and writes the destination.", fromLastRun: true };
    return this.#runValues.provide(names, options, async (run_context) => {
      await call("start_run", { pipeline: this.#name, run_context });
      if (this.isConnected) showView("runs");
    });
  }
}

const underWay = new WeakSet(); // so that a double click acts once

async function act(button, quickly) {
  if (underWay.has(button)) return;
  underWay.add(button);
  try {
    await byId("editor").actions[button.dataset.do](button, quickly);
  } catch (problem) {
    toast(problem);
  }
  underWay.delete(button);
}

on("click", "pipeline-editor [data-do]", (button) => act(button, false));
on("shortcut", "pipeline-editor [data-runs]", (button, event) => {
  event.preventDefault();
  act(button, true);
});
document.addEventListener("htmx:after:swap", () => byId("editor")?.follow());
customElements.define("pipeline-editor", PipelineEditor);
