// Hosts an app type's own screen. docs/extending.md has the contract.

import { byId, element, problemBox } from "./dom.js";
import { call } from "./server.js";
import { visit } from "./work_area.js";

const MOST_ROWS = 10_000; // of one query
const ADDRESS_PAUSE_MS = 200; // browsers refuse to change the address many times a second
const stylesheets = new Map();

function loadStyles(href) {
  if (!stylesheets.has(href)) {
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    stylesheets.set(href, new Promise((resolve) => (link.onload = link.onerror = resolve)));
    document.head.append(link);
  }
  return stylesheets.get(href);
}

async function readRows(dataset, version, signal) {
  const found = [];
  for (let more = true; more; ) {
    signal.throwIfAborted();
    const sql = `FROM "${dataset}" ORDER BY ALL OFFSET ${found.length}`;
    const { columns, rows, truncated } = await call("query", { sql, limit: MOST_ROWS, versions: { [dataset]: version } });
    for (const row of rows) found.push(Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])));
    more = truncated;
  }
  return found;
}

/** A live refresh leaves its children alone, and changes `data-app` only when a run has published. */
class AppScreen extends HTMLElement {
  static observedAttributes = ["data-app"];
  #view;
  #drawn;
  #newest;
  #writing;

  connectedCallback() {
    if (this.#view) return; // it was only moved
    this.#view = new URLSearchParams(location.search);
    this.#draw();
  }

  disconnectedCallback() {
    queueMicrotask(() => this.isConnected || [this.#drawn, this.#newest].forEach((each) => each?.abort()));
  }

  attributeChangedCallback() {
    if (this.#view) this.#draw();
  }

  /** The earlier result stays on show until the new one is ready. */
  async #draw() {
    const { name, folder, styled, outputs, versions, run } = JSON.parse(this.dataset.app);
    if (this.#newest !== this.#drawn) this.#newest.abort();
    const life = (this.#newest = new AbortController());
    const view = this.#view;
    const app = {
      name,
      run,
      signal: life.signal,
      rows: (output) => readRows(outputs[output], versions[outputs[output]], life.signal),
      get view() {
        return Object.fromEntries(view);
      },
      setView: (changes) => this.#setView(changes),
    };
    let root = element("div", "");
    try {
      const [screen] = await Promise.all([import(`${folder}/screen.js`), styled && loadStyles(`${folder}/screen.css`)]);
      await screen.default(root, app);
    } catch (problem) {
      root = problemBox({ message: `The app's screen could not be drawn. ${problem.message}`, hint: "Reload the page to try again." });
    }
    if (life.signal.aborted) return;
    this.#drawn?.abort();
    this.#drawn = life;
    this.replaceChildren(root);
  }

  #setView(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) this.#view.delete(name);
      else this.#view.set(name, value);
    }
    const path = location.pathname;
    this.#writing ??= setTimeout(() => {
      this.#writing = null;
      const address = Object.assign(new URL(location), { search: this.#view });
      if (this.isConnected && location.pathname === path) history.replaceState(history.state, "", address);
    }, ADDRESS_PAUSE_MS);
  }
}

customElements.define("app-screen", AppScreen);

/** Follows the link that `show_app` has just put in the chat. The person keeps typing where they were. */
export async function openShownApp() {
  const focused = document.activeElement;
  await visit([...byId("entries").querySelectorAll("[data-shows-app]")].at(-1).href);
  focused.focus({ preventScroll: true });
}
