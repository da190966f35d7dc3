// The Message box. Its text is cleared only as it is sent, and comes back if that fails.

import * as attachments from "./attachments.js";
import { offerCommands } from "./command_menu.js";
import { isConnected, say, whenConnected } from "./conversation.js";
import { byId, on } from "./dom.js";
import { focusChat } from "./panel_size.js";

const box = byId("message");
let held = null; // the attempt to send that is waiting for an upload or the connection

function write(text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

function hold(attempt, why = "") {
  held = attempt;
  byId("held").textContent = why;
}

async function submit() {
  const text = box.value.trim();
  if (!text) return;
  if (attachments.areUploading() || !isConnected()) {
    const attempt = Symbol();
    hold(attempt, isConnected() ? "Sends after the upload" : "Sends once connected");
    const allLoaded = await attachments.whenUploaded();
    await whenConnected();
    if (held !== attempt) return;
    if (!allLoaded) return hold(null);
  }
  say(text, attachments.takeLoaded());
  write("");
}

box.value ||= sessionStorage.getItem("draft") ?? "";
offerCommands(box, write);
box.addEventListener("input", () => {
  hold(null); // half of an edit must not be sent
  sessionStorage.setItem("draft", box.value);
});
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
  event.preventDefault();
  submit();
});
byId("composer").addEventListener("submit", submit);

const putFirst = (text) => write(box.value ? `${text}\n${box.value}` : text);
document.addEventListener("unsent", ({ detail }) => putFirst(detail));
on("click", "[data-draft]", ({ dataset: { draft } }) => {
  if (!box.value.startsWith(draft)) putFirst(draft);
  focusChat();
  box.setSelectionRange(draft.length, draft.length);
});
