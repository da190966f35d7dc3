// Keeps the work area current. htmx moves it between pages.

import htmx from "../vendor/htmx.js";
import { byId } from "./dom.js";
import { LastingSocket, leaveIfSignedOut } from "./server.js";

let refreshing = false;
let outOfDate = false;

/** What is open, so that the assistant knows what "this" means. */
export function viewing() {
  const [, kind, name] = location.pathname.match(/^\/(dataset|pipeline)s\/([^/]+)/) ?? [];
  const run = byId("work").querySelector("[data-run][open]")?.dataset.run;
  return kind ? { [kind]: name, run: run && Number(run) } : {};
}

/** One request at a time, and none from a tab that nobody sees. */
async function refresh() {
  outOfDate = true;
  if (refreshing) return;
  refreshing = true;
  while (outOfDate && !document.hidden) {
    outOfDate = false;
    await redraw().catch(() => {}); // the chat panel reports a lost connection
  }
  refreshing = false;
}

async function redraw() {
  const address = location.href;
  const response = await fetch(address, { headers: { Accept: "text/html" } });
  leaveIfSignedOut(response.status);
  const text = await response.text();
  if (address !== location.href) return;
  const target = byId("work");
  await htmx.swap({ text, target, sourceElement: target, select: "#work > *", swap: "innerMorph" });
}

// htmx restores only the history entries that carry its mark.
history.replaceState({ htmx: true }, "");
document.addEventListener("htmx:response:error", ({ detail }) => leaveIfSignedOut(detail.ctx.response.status));
document.addEventListener("htmx:after:history:push", () => byId("work").focus());
document.body.addEventListener("performed", refresh); // a refresh passes over a form while it is open
document.addEventListener("visibilitychange", () => outOfDate && refresh());
new LastingSocket(async () => "/ws/changes", { opened: refresh, received: refresh });
