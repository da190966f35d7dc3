// The pane under an editor. It does one thing at a time, and the server stops a query whose
// request is dropped.

import { problemBox } from "../dom.js";
import { posting, request } from "../server.js";

/** Puts the HTML that the server draws for `body` in `slot`. */
export async function drawInto(slot, path, body, signal) {
  const { html } = await request(path, posting(body, signal));
  signal?.throwIfAborted();
  slot.innerHTML = html;
}

export class Results {
  #working;

  constructor(pane) {
    this.pane = pane;
    [this.status, this.problem, this.shown, this.button] = ["status", "problem", "shown", "cancel"].map((name) => pane.querySelector(`[data-${name}]`));
    this.button.addEventListener("click", () => this.cancel());
  }

  /** Says whether the rows arrived. Earlier ones do not stay to be taken for them. */
  draw(operation, args) {
    return this.work("Running…", async (signal) => {
      this.shown.classList.add("outdated");
      await drawInto(this.shown, `/editor/drawn/${operation}`, args, signal);
      this.shown.classList.remove("outdated");
    });
  }

  async work(meanwhile, task) {
    this.cancel();
    const [working, started] = [new AbortController(), performance.now()];
    this.#working = working;
    this.pane.hidden = this.button.hidden = false;
    this.problem.replaceChildren();
    this.status.textContent = meanwhile;
    const problem = await task(working.signal).catch((refusal) => refusal);
    if (working.signal.aborted) return false;
    this.#end(problem ? "" : `Took ${((performance.now() - started) / 1000).toFixed(2)} s`);
    if (problem) this.problem.append(problemBox(problem));
    return !problem;
  }

  cancel() {
    if (!this.#working) return;
    this.#working.abort();
    this.#end("Cancelled");
  }

  #end(status) {
    this.#working = null;
    this.status.textContent = status;
    this.button.hidden = true;
    if (this.shown.matches(".outdated")) this.shown.replaceChildren();
    this.shown.classList.remove("outdated");
  }
}
