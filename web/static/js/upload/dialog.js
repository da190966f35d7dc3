// The upload dialog. It shows a dry run of the very upload that its button would make.

import { byId, element } from "../dom.js";
import { call } from "../server.js";
import { visit } from "../work_area.js";
import { noteWithOptions, rowsStored, withRenamesApart } from "./notes.js";
import { canBeReadAgain, nameFor, send, showPartsIn, showProgress } from "./sending.js";

const READ_AHEAD_BYTES = 100e6; // each dry run sends the whole file
const TYPING_MS = 400;
const NAMES_OFFERED = 20;
const dialog = byId("upload-dialog");
const waiting = [];
let current;
let takesAll = false; // the person has asked for every waiting file to be stored

class Review {
  form = byId("upload-form").content.firstElementChild.cloneNode(true);
  #work = new AbortController();
  #typing;
  #name; // the one for which the modes are offered
  #isTaken = false;
  #isShown = false; // whether the grid was read with the options as they are now
  #stored; // the result and mode of the last upload from here

  constructor(file, dataset) {
    this.file = file;
    const size = file.size.toLocaleString("en", { notation: "compact", style: "unit", unit: "byte", unitDisplay: "narrow" }).replace("BB", "GB");
    this.#part("[data-file]").textContent = file.name;
    this.#part("[data-size]").textContent = size;
    this.showWaiting();
    this.form.oninput = () => this.#changed();
    this.form.onclick = ({ target }) => this.#pressed(target.closest("button")?.dataset ?? {});
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (["storing", "stored"].includes(this.state)) return;
      takesAll ||= event.submitter?.matches("[data-all]");
      this.#attempt("storing", (signal) => this.#store(signal));
    };
    this.#attempt("reading", async (signal) => {
      const suggested = dataset || (await nameFor(file)).name;
      signal.throwIfAborted();
      this.form.dataset_name.value ||= suggested;
      await (takesAll ? this.#attempt("storing", (next) => this.#store(next)) : this.#read(signal));
    });
  }

  stop() {
    clearTimeout(this.#typing);
    this.#work.abort();
  }

  showWaiting() {
    this.#part("[data-waiting]").textContent = waiting.length ? `, with ${waiting.length} more to come` : "";
    this.#part("[data-all]").textContent = `Upload all ${waiting.length + 1}`;
    this.#part("[data-finish]").textContent = waiting.length ? "Next file" : "Done";
    this.form.classList.toggle("several", waiting.length > 0);
  }

  #part(selector) {
    return this.form.querySelector(selector);
  }

  #pressed(data) {
    if ("dismiss" in data) dialog.close();
    if ("next" in data) waiting.length ? showNext() : dialog.close();
    if ("preview" in data) this.#attempt("reading", (signal) => this.#read(signal, Infinity));
    if ("open" in data) {
      dialog.close();
      visit(`/datasets/${this.#stored.dataset}`);
    }
    if ("renames" in data) {
      this.form.renames.value = data.renames;
      this.#changed();
    }
    if ("keepsText" in data) {
      const field = this.form.text_columns;
      const names = [...(field.value.startsWith('["') ? JSON.parse(field.value) : field.value.split(",").filter(Boolean)), data.keepsText];
      field.value = names.some((name) => name.includes(",")) ? JSON.stringify(names) : names.join(",");
      field.focus();
      this.#changed();
    }
  }

  #changed() {
    this.stop();
    this.#isShown = false;
    if (this.state === "stored") this.#name = null; // its name is taken now
    this.#enter("reading");
    this.#typing = setTimeout(() => this.#attempt("reading", (signal) => this.#read(signal)), TYPING_MS);
  }

  async #attempt(state, work) {
    this.stop();
    const { signal } = (this.#work = new AbortController());
    this.#enter(state);
    showProgress(this.form, 0);
    await work(signal).catch((problem) => signal.aborted || this.#showRefusal(problem));
  }

  /** Says whether the name has turned out to be taken. A correction replaces only what was stored from here. */
  async #offerModes(signal) {
    const name = this.form.dataset_name.value.trim().toLowerCase();
    if (name === this.#name) return false;
    const { datasets } = await call("list_datasets", { contains: name });
    signal.throwIfAborted();
    this.#part("datalist").replaceChildren(...datasets.slice(0, NAMES_OFFERED).map((each) => new Option(each.name)));
    const found = datasets.find((each) => each.name === name);
    const { mode } = this.form;
    const corrects = found && name === this.#stored?.dataset && found.version === this.#stored.version;
    mode.value = !corrects ? "append" : this.#stored.mode === "create" ? "replace" : this.#stored.mode;
    mode.querySelector("[value=overwrite_partitions]").disabled = !found?.partition_by.length;
    for (const part of this.form.querySelectorAll("[data-if-taken]")) part.hidden = !found;
    this.#name = name;
    return (this.#isTaken = Boolean(found));
  }

  #send(signal, path) {
    const mode = this.#isTaken ? this.form.mode.value : "create";
    return send(this.form, { mode, dataset: this.#name, file: this.file }, signal, path);
  }

  async #read(signal, mostBytes = READ_AHEAD_BYTES) {
    await this.#offerModes(signal);
    if (this.file.size > mostBytes) return this.#show("unread", [], "");
    const { notes, grid } = await this.#send(signal, "/panel/upload-preview");
    this.#isShown = true;
    this.#show("read", this.#notes(notes), grid);
  }

  async #store(signal) {
    // The person has not yet seen what would become of that dataset's rows.
    if (await this.#offerModes(signal)) return this.#attempt("reading", (next) => this.#read(next));
    const { dataset, version, mode, notes } = (this.#stored = await this.#send(signal));
    this.#part("[data-rows]").textContent = `${rowsStored(this.#stored)} ${dataset}, version ${version}.`;
    const isFinal = !canBeReadAgain(mode);
    this.#part("[data-correctable]").hidden = isFinal;
    this.#show("stored", this.#notes(notes), this.#isShown ? null : "");
    for (const control of this.form.querySelectorAll(":is(.choice, .reading) :is(input, select, button)")) control.disabled = isFinal;
    this.#part("[data-finish]").focus();
    if (takesAll && waiting.length && !notes.length) showNext();
  }

  #notes(messages) {
    return messages.map((message) => this.#note({ message }, ""));
  }

  #note(problem, tone) {
    return noteWithOptions(problem, tone, this.#part(".options"), { reread: () => this.#changed() });
  }

  #showRefusal(problem) {
    const { renames, ...told } = withRenamesApart(problem);
    const isDuplicate = problem.code === "DUPLICATE_FILE";
    const note = this.#note(isDuplicate ? { ...told, hint: "To add its rows once more, tick “Append it again”." } : told, "bad");
    if (renames) {
      const offer = Object.assign(element("button", "small", "Rename them"), { type: "button" });
      offer.dataset.renames = renames;
      note.append(offer);
    }
    if (isDuplicate) this.#part("[data-if-duplicate]").hidden = false;
    if (problem.code === "NAME_TAKEN") this.#name = null;
    this.#show("refused", [note], "");
  }

  /** `grid` is the server's own markup, or null to keep what shows. */
  #show(state, notes, grid) {
    this.#part("[data-notes]").replaceChildren(...notes);
    if (grid !== null) this.#part("[data-grid]").innerHTML = grid;
    this.#enter(state);
  }

  #enter(state) {
    this.state = this.form.dataset.state = state;
    showPartsIn(this.form, state);
    for (const part of this.form.querySelectorAll(".choice, .reading")) part.inert = state === "storing";
  }
}

function showNext() {
  current?.stop();
  current = new Review(...waiting.shift());
  dialog.replaceChildren(current.form);
  dialog.showModal();
  current.form.dataset_name.focus();
}

/** Shows the files one after another. */
export function review(files, dataset) {
  waiting.push(...files.map((file) => [file, dataset]));
  takesAll = false;
  if (dialog.open) current.showWaiting();
  else if (waiting.length) showNext();
}

dialog.addEventListener("close", () => {
  if (dialog.open) return; // further files have been chosen since
  waiting.length = 0;
  current.stop();
  dialog.replaceChildren();
});
