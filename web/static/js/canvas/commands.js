// What can be done with a node, or with the canvas itself. The menu and the node's buttons both offer these.

import { say } from "../conversation.js";
import { toast } from "../dom.js";
import { call, markupAt } from "../server.js";
import { chooseFiles } from "../upload/files.js";
import { visit } from "../work_area.js";

const PAGES = { webhook: "/settings/webhooks", file_processor: "/settings/file-processors" };
const SWITCHES = { pipeline: "set_pipeline_enabled", app: "configure_app", file_processor: "set_file_processor_enabled" };
const SYNC_COMMANDS = { start: "Start sync", pause: "Pause", resume: "Resume" }; // to stop asks a question, on its page

export const exists = ({ presence }) => presence === "real" || presence === "draft";
export const open = (node) => exists(node) && visit(PAGES[node.kind] ?? `/${node.kind}s/${node.name}`);

const perform = (operation, given) => call(operation, given).catch(toast);

/** The server says, on a button for each operation, why the person's role does not allow it. */
function allowed(canvas, commands) {
  const barred = (operation) => canvas.querySelector("template").content.querySelector(`[name="${operation}"]`)?.title;
  return commands.filter(Boolean).map((each) => ({ ...each, unavailable: barred(each.needs) || each.unavailable }));
}

async function askForRunValues(canvas, pipeline) {
  const holder = canvas.querySelector(".dialog");
  holder.innerHTML = await markupAt(`/canvas/run-values?pipeline=${pipeline}`);
  holder.firstElementChild.showPopover();
}

export function nodeCommands(canvas, node) {
  const { kind, name, enabled, run_unavailable: unavailable } = node;
  const start = () => (node.needs_run_values ? askForRunValues(canvas, name).catch(toast) : perform("start_run", { pipeline: name }));
  const switches = kind === "file_processor" ? ["Resume", "Pause"] : ["Enable", "Disable"];
  if (!exists(node)) return [];
  return allowed(canvas, [
    node.presence === "draft" && { label: "Deploy", needs: "deploy_pipeline", run: () => say(`/deploy ${name}`) },
    kind === "pipeline" && { label: "Run pipeline", glyph: "play", needs: "start_run", unavailable, run: start },
    kind === "app" && { label: "Run app", glyph: "play", needs: "run_app", unavailable, run: () => perform("run_app", { name }) },
    kind in SWITCHES && { label: switches[+enabled], needs: SWITCHES[kind], run: () => perform(SWITCHES[kind], { name, enabled: !enabled }) },
    ...node.commands.map((verb) => verb in SYNC_COMMANDS && { label: SYNC_COMMANDS[verb], needs: `${verb}_sync`, run: () => perform(`${verb}_sync`, { name }) }),
    { label: "Open", run: () => open(node) },
  ]);
}

export function focusCommands(canvas, { id }) {
  const focus = (label, upstream, downstream) => ({ label, run: () => canvas.focusOn({ upstream, downstream }) });
  return [focus("Show upstream", id, ""), focus("Show downstream", "", id), focus("Show both", id, id)];
}

/** From a dataset, the new pipeline starts with it as its source. */
export function creationCommands(canvas, node) {
  const source = node?.kind === "dataset" && exists(node) ? `?source=${node.name}` : "";
  return allowed(canvas, [
    { label: "New pipeline", needs: "create_pipeline", run: () => visit(`/new/pipeline${source}`) },
    { label: "New app", needs: "create_app", run: () => visit("/apps?new") },
    { label: "Upload", needs: "upload", run: () => chooseFiles() },
  ]);
}
