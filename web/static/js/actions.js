// Forms and buttons that call an operation, or that send a slash command to get a card.

import { argumentsOf, dataOf } from "./arguments.js";
import { say } from "./conversation.js";
import { byId, on, prose, refusalIn, toast } from "./dom.js";
import { call } from "./server.js";
import { refresh } from "./work_area.js";

/** Calls `handle` with the arguments, whenever a form has performed the operation. */
export const after = (operation, handle) => document.body.addEventListener(`performed:${operation}`, ({ detail }) => handle(detail));

const dismiss = (form) => form.closest(":popover-open")?.hidePopover();

function fill(popover, result) {
  for (const slot of popover.querySelectorAll("[data-field]")) {
    slot.replaceChildren(...prose([result[slot.dataset.field]].flat().join("\n")));
  }
}

const tell = (form, text) => form.querySelector("[data-told]")?.replaceChildren(text);

async function perform(form) {
  const { operation, shows, done = "" } = dataOf(form);
  const sent = argumentsOf(form);
  tell(form, "Working…");
  const result = await call(operation, sent).finally(() => tell(form, ""));
  tell(form, done.replace(/\{(\w+)\}/g, (_, name) => result[name]));
  dismiss(form);
  form.reset();
  if (shows) {
    const popover = byId(shows);
    fill(popover, result);
    popover.ontoggle = ({ newState }) => newState === "closed" && fill(popover, {}); // it may be a secret
    popover.showPopover();
  }
  form.querySelector("a[data-afterwards]")?.click();
  refresh(); // one passes over a form while it is open
  document.body.dispatchEvent(new CustomEvent(`performed:${operation}`, { detail: sent }));
}

on("submit", "form[data-operation]:not([data-in-chat])", async (form, { submitter }) => {
  const slot = form.querySelector("[data-problem]");
  submitter.disabled = true;
  slot?.replaceChildren();
  await perform(form).catch((problem) => (slot ? slot.append(refusalIn(form, problem)) : toast(problem)));
  submitter.disabled = false;
  if (document.activeElement === document.body) submitter.focus(); // a disabled button lets go of it
});
on("input", "form[data-done]", (form) => tell(form, ""));

on("submit", "form[data-in-chat]", (form) => {
  say(`/${dataOf(form).operation} ${JSON.stringify(argumentsOf(form))}`);
  dismiss(form);
});

on("click", "[data-say]", (button) => say(button.dataset.say));
