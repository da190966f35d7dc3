// Attached files. Each is uploaded at once, and waits above the box for the next message.

import htmx from "../vendor/htmx.js";
import { byId, problemBox } from "./dom.js";
import { focusChat } from "./panel_size.js";
import { call } from "./server.js";
import { noteWithOptions, rowsStored, withRenamesApart } from "./upload/notes.js";
import { canBeReadAgain, nameFor, send, showPartsIn, showProgress } from "./upload/sending.js";

const attached = new Set();

class Attachment {
  form = byId("attachment").content.firstElementChild.cloneNode(true);
  removed = new AbortController();
  loaded = null; // the result and mode of the upload whose rows are in the dataset
  nameIsTaken = false;
  mode = "create"; // the one last tried

  constructor(file) {
    this.file = file;
    this.#part("[data-file]").textContent = file.name;
    this.#part("[data-remove]").onclick = () => this.remove();
    this.#part("[data-show-options]").onclick = () => this.#showOptions(this.#part(".options").hidden);
    this.form.onsubmit = ({ submitter: { value } }) =>
      this.#attempt(() => (value === "again" ? this.#readAgain() : this.#send(value)));
    for (const offer of this.form.querySelectorAll("[data-retry]")) {
      offer.onclick = () => this.#attempt(() => this.#send(this.mode, JSON.parse(offer.dataset.retry)));
    }
    // Enter would press the form's first button, even while that is hidden.
    this.form.onkeydown = (event) => {
      if (event.key !== "Enter" || !event.target.matches("input")) return;
      event.preventDefault();
      this.#submit(event.target.name === "dataset_name" ? "create" : this.mode);
    };
    // Replace and Append were offered for one dataset, and must not pass to another unasked.
    this.form.dataset_name.oninput = () => {
      Object.assign(this, { nameIsTaken: false, mode: "create" });
      if (this.state === "taken") this.#enter("refused");
    };
    attached.add(this);
    byId("attachments").append(this.form);
    this.#attempt(() => this.#sendUnlessTaken());
  }

  remove() {
    this.removed.abort();
    this.form.remove();
    attached.delete(this);
  }

  #part(selector) {
    return this.form.querySelector(selector);
  }

  #submit(mode) {
    this.#part(`button[value=${this.state === "loaded" ? "again" : mode}]`)?.click();
  }

  #attempt(work) {
    this.#enter("sending");
    showProgress(this.form, 0);
    this.finished = work()
      .catch((problem) => (problem.code === "NAME_TAKEN" ? this.#askAboutName() : Promise.reject(problem)))
      .catch((problem) => this.#showRefusal(problem));
  }

  #showRefusal(problem) {
    const { renames, ...told } = withRenamesApart(problem);
    const state = this.loaded ? "loaded" : this.nameIsTaken ? "taken" : "refused";
    this.#enter(state, this.#note(told, "bad"));
    this.#part("[data-rename]").dataset.retry = JSON.stringify({ renames });
    this.#part("[data-remember]").dataset.retry = JSON.stringify({ renames, remember: true });
    this.#part("[data-offer=rename]").hidden = !renames;
    this.#part("[data-offer=duplicate]").hidden = problem.code !== "DUPLICATE_FILE";
  }

  async #sendUnlessTaken() {
    const { name, taken } = await nameFor(this.file);
    this.form.dataset_name.value = name;
    return taken ? this.#askAboutName() : this.#send("create");
  }

  async #askAboutName() {
    const { name, partition_by } = await call("get_dataset", { name: this.form.dataset_name.value });
    Object.assign(this, { loaded: null, nameIsTaken: true, mode: "create" });
    this.#part("[value=overwrite_partitions]").dataset.in = partition_by.length ? "taken" : "";
    const hint = "Choose what becomes of its rows, or give another name.";
    this.#enter("taken", problemBox({ message: `There is already a dataset \`${name}\`.`, hint }, "warn"));
  }

  async #send(mode, settled = {}) {
    this.mode = mode;
    const chosen = { ...settled, mode, dataset: this.form.dataset_name.value, file: this.file };
    const result = (this.loaded = await send(this.form, chosen, this.removed.signal));
    this.#part("[data-rows]").textContent = rowsStored(result);
    Object.assign(this.#part("a"), { textContent: result.dataset, href: `/datasets/${result.dataset}` });
    htmx.process(this.form);
    this.#showOptions(false);
    this.#enter("loaded", ...result.notes.map((message) => this.#note({ message }, "")));
  }

  /** An overwrite keeps the columns' names and types, so a dataset made here is replaced whole. */
  async #readAgain() {
    const { dataset: name, version, mode } = this.loaded;
    if (this.form.dataset_name.value !== name) return this.#send("create");
    if ((await call("get_dataset", { name })).version !== version) return this.#askAboutName();
    return this.#send(mode === "create" ? "replace" : mode);
  }

  get #canSetOptions() {
    return !this.loaded || canBeReadAgain(this.loaded.mode);
  }

  #note(problem, tone) {
    if (!this.#canSetOptions) return problemBox(problem, tone);
    const reveal = () => this.#showOptions(true);
    return noteWithOptions(problem, tone, this.#part(".options"), { reveal, reread: () => this.#submit(this.mode) });
  }

  #showOptions(shown) {
    this.#part(".options").hidden = !shown;
    this.#part("[data-show-options]").ariaExpanded = shown;
  }

  #enter(state, ...notes) {
    this.state = state;
    showPartsIn(this.form, state);
    this.#part("[data-show-options]").hidden = state === "sending" || !this.#canSetOptions;
    this.#part("[data-notes]").replaceChildren(...notes);
  }
}

const inState = (state) => [...attached].filter((each) => each.state === state);

export const areUploading = () => inState("sending").length > 0;

/** Says whether every upload under way went through. */
export async function whenUploaded() {
  const underWay = inState("sending");
  await Promise.all(underWay.map((each) => each.finished));
  return underWay.every((each) => each.state === "loaded");
}

export function takeLoaded() {
  const loaded = inState("loaded");
  for (const each of loaded) each.remove();
  return [...new Set(loaded.map((each) => each.loaded.dataset))];
}

export function attach(files) {
  for (const file of files) new Attachment(file);
  focusChat();
}
