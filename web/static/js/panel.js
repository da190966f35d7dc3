// The chat panel's controls: cards, Stop, the tour and the list of conversations.

import htmx from "../vendor/htmx.js";
import { currentId, decide, open, say, send } from "./conversation.js";
import { byId, on } from "./dom.js";

const earlier = byId("conversations");

function answer(form, frame) {
  if (!decide({ ...frame, proposal_id: form.dataset.proposal })) return;
  for (const control of form.elements) control.disabled = true;
  byId("message").focus();
}

// The next card can appear under the pointer, where a double click's second half would confirm it.
on("click", "[data-proposal] [value=confirm]", (button, { detail: clicks }) => {
  if (clicks < 2) answer(button.form, { type: "confirm" });
});
on("submit", "[data-proposal]", (form) => answer(form, { type: "decline", reason: form.reason.value.trim() || null }));
on("click", "#stop", () => send({ type: "stop" }));
on("click", "#tour-next", (button) => say(button.textContent));

on("click", "[data-new-conversation], [data-conversation]", ({ dataset }) => {
  earlier.hidePopover();
  open({ id: dataset.conversation, tour: dataset.newConversation === "tour" });
  byId("message").focus();
});

earlier.addEventListener("beforetoggle", async ({ newState }) => {
  if (newState !== "open") return;
  await htmx.ajax("GET", "/panel/conversations", { source: earlier, target: earlier });
  for (const button of earlier.querySelectorAll("button")) {
    button.ariaCurrent = button.dataset.conversation === currentId();
  }
});

open({ id: currentId() });
