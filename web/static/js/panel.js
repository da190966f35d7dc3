// The chat panel's controls: Stop, the tour, the export and the list of conversations.

import htmx from "../vendor/htmx.js";
import { currentId, open, say, send } from "./conversation.js";
import { byId, on, saveFile, toast } from "./dom.js";
import { focusChat } from "./panel_size.js";
import { call } from "./server.js";

const earlier = byId("conversations");

on("click", "#stop", () => send({ type: "stop" }));
on("click", "#tour-next", (button) => say(button.textContent));

on("click", "[data-new-conversation], [data-conversation]", ({ dataset }) => {
  earlier.hidePopover();
  open({ id: dataset.conversation, tour: dataset.newConversation === "tour" });
  focusChat();
});

async function exportConversation() {
  const { transcript } = await call("export_conversation", { id: currentId() });
  saveFile(`conversation_${currentId()}.yml`, new Blob([transcript], { type: "application/yaml" }));
}

on("click", "[data-export-conversation]", () => exportConversation().catch(toast));

earlier.addEventListener("beforetoggle", async ({ newState }) => {
  if (newState !== "open") return;
  await htmx.ajax("GET", "/panel/conversations", { source: earlier, target: earlier });
  for (const button of earlier.querySelectorAll("button")) {
    button.ariaCurrent = button.dataset.conversation === currentId();
  }
});

open({ id: currentId() });
