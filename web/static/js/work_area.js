// Keeps the work area current. htmx moves it between pages.

import htmx from "../vendor/htmx.js";
import { byId, toast } from "./dom.js";
import { LastingSocket, leaveIfSignedOut, UNREACHABLE } from "./server.js";

let refreshing = false;
let outOfDate = false;
let moves = 0; // paging and searching keep the path and the page's element

/** What is open, so that the assistant knows what "this" means. */
export function viewing() {
  const selected = new URLSearchParams(location.search).get("node")?.match(/^(\w+):(.+)/);
  const [, kind, name] = location.pathname.match(/^\/(dataset|pipeline|app|sync|connection)s\/([^/]+)/) ?? selected ?? [];
  const thing = ["dataset", "pipeline", "app"].includes(kind) ? { [kind]: name } : { source: `${kind}:${name}` };
  const run = byId("work").querySelector("[data-run][open]")?.dataset.run;
  const unsaved = [...byId("work").querySelectorAll("[data-unsaved]")].map((each) => each.dataset.unsaved).filter(Boolean);
  return { ...(kind && thing), ...(run && { run: Number(run) }), ...(unsaved.length && { unsaved }) };
}

function markCurrentPage() {
  const [, first] = location.pathname.split("/");
  for (const link of byId("pages").children) link.ariaCurrent = link.dataset.holds.split(" ").includes(first) ? "page" : null;
}

/** Goes to a page as a link would. */
export function visit(address) {
  return htmx.ajax("GET", address, { target: "#work", select: "#work > *", swap: "innerHTML scroll:top show:none", push: "true" });
}

/** One request at a time, and none from a tab that nobody sees. */
export async function refresh() {
  outOfDate = true;
  if (refreshing) return;
  refreshing = true;
  while (outOfDate && !document.hidden) {
    outOfDate = false;
    document.dispatchEvent(new Event("workspace-changed")); // for the parts that a redraw skips
    await redraw().catch(() => {}); // the socket reports a lost connection
  }
  refreshing = false;
}

async function redraw() {
  // An app's screen keeps its view in the query string, so a change there is not a new page.
  const [path, page, movesBefore] = [location.pathname, byId("work").firstElementChild, moves];
  const response = await fetch(location.href, { headers: { Accept: "text/html" } });
  leaveIfSignedOut(response.status);
  if (response.status > 500) return; // a proxy's page, while the server is away
  const text = await response.text();
  if (path !== location.pathname || !page.isConnected || moves !== movesBefore) {
    outOfDate = true; // the new page may have been read before the change
    return;
  }
  const target = byId("work");
  await htmx.swap({ text, target, sourceElement: target, select: "#work > *", swap: "innerMorph" });
}

// htmx restores only the history entries that carry its mark.
history.replaceState({ htmx: true }, "");
// Going back sends no Accept, so a page that has been deleted would answer in JSON.
document.addEventListener("htmx:config:request", ({ detail }) => (detail.ctx.request.headers.Accept = "text/html"));
document.addEventListener("htmx:response:error", ({ detail }) => leaveIfSignedOut(detail.ctx.response.status));
document.addEventListener("htmx:error", ({ detail }) => detail.error instanceof TypeError && !byId("offline").hidden && toast(UNREACHABLE));
document.addEventListener("htmx:before:history:update", () => moves++);
document.addEventListener("htmx:after:history:push", () => {
  byId("account-menu").hidePopover();
  if (!document.activeElement.closest("[data-keeps-focus]")) byId("work").focus();
});
// htmx is about to focus the first [autofocus]. After a refresh, that would take the cursor from another field.
document.addEventListener("htmx:after:settle", ({ detail }) => {
  if (detail.task.swapSpec.style !== "innerMorph") return;
  for (const field of byId("work").querySelectorAll("[autofocus]")) {
    field.autofocus = false;
    queueMicrotask(() => (field.autofocus = true));
  }
});
document.addEventListener("htmx:after:swap", () => {
  markCurrentPage();
  document.dispatchEvent(new Event("viewing-changed"));
});
markCurrentPage();
document.addEventListener("visibilitychange", () => outOfDate && refresh());
new LastingSocket(async () => "/ws/changes", { opened: refresh, received: refresh });
