// Forms and buttons that call an operation, or that send a slash command to get a card.

import { say } from "./conversation.js";
import { on, problemBox, toast } from "./dom.js";
import { call } from "./server.js";

function runValues(form) {
  return [...form.querySelectorAll("[data-run-value]")].map(({ name, value }) => [
    name,
    /^(0|-?[1-9]\d{0,14})$/.test(value) ? Number(value) : value,
  ]);
}

function argumentsOf(form) {
  const values = runValues(form);
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  const given = values.length ? { run_context: { run: Object.fromEntries(values) } } : Object.fromEntries(filled);
  return { ...JSON.parse(form.dataset.arguments), ...given };
}

const dismiss = (form) => form.closest(":popover-open")?.hidePopover();

on("submit", "form[data-operation]", async (form, { submitter }) => {
  const { operation } = form.dataset;
  const slot = form.querySelector("[data-problem]");
  submitter.disabled = true;
  slot?.replaceChildren();
  try {
    await call(operation, argumentsOf(form));
    dismiss(form);
    document.body.dispatchEvent(new Event(`performed:${operation}`));
  } catch (problem) {
    if (slot) slot.append(problemBox(problem));
    else toast(problem);
  } finally {
    submitter.disabled = false;
  }
});

on("submit", "form[data-command]", (form) => {
  const words = runValues(form).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  say([form.dataset.command, ...words].join(" "));
  dismiss(form);
});

on("click", "[data-say]", (button) => say(button.dataset.say));
