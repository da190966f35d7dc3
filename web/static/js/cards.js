// What can be done on a card: decide it, revise it, undo it, or propose it again.

import { isEdited, parseExactly, withRunValues } from "./arguments.js";
import { decide } from "./conversation.js";
import { byId, element, on, problemBox } from "./dom.js";
import { setUnavailable } from "./unavailable.js";

const cardOf = (part) => part.closest(".card");
const revisionOf = (card) => card.querySelector(".revision");

/** Confirm applies the card as it was drawn, so it is off while the fields say something else. */
function showState(card, awaited = "") {
  const form = revisionOf(card);
  const edited = [...form.querySelectorAll("input:not([data-secret]), textarea")].some(isEdited);
  card.dataset.awaits = awaited;
  for (const control of card.querySelectorAll("button, input, textarea")) control.disabled = Boolean(awaited);
  setUnavailable(card.querySelector("[value=confirm]"), edited ? "Update the card or discard your edits first" : "");
  form.classList.toggle("edited", edited);
}

function answer(card, frame) {
  if (!decide({ ...frame, proposal_id: card.id })) return;
  revisionOf(card).querySelector("[data-problem]").replaceChildren();
  showState(card, frame.type);
  byId("message").focus();
}

function showProblem(card, problem) {
  const form = revisionOf(card);
  confirming = null;
  const missing = problem.code === "MISSING_RUN_VALUES" && form.dataset.valuesIn;
  for (const [name] of missing ? problem.message.matchAll(/run\.\w+/g) : []) {
    const input = Object.assign(element("input", ""), { name, required: true });
    input.dataset.runValue = "";
    form.querySelector(".run-values").append(element("label", "asked", element("span", "name", name), input));
  }
  const slot = form.querySelector("[data-problem]");
  slot.replaceChildren(problemBox(missing ? { message: problem.message } : problem));
  showState(card);
  (form.querySelector("input:invalid") ?? form.querySelector("textarea, input"))?.focus({ preventScroll: true });
  slot.scrollIntoView({ block: "center" });
}

function editedArguments(form) {
  const editor = form.querySelector(".editor") ?? form.querySelector("template").content;
  const queries = new Map([...editor.querySelectorAll("[data-query]")].map((box) => [box.dataset.query, box.value]));
  const json = editor.querySelector("[data-rest]").value;
  return parseExactly(json, (key, value) => (key === "sql" && queries.get(value)) || value);
}

const typedSecrets = (form) => [...form.querySelectorAll("[data-secret]")].filter(({ value }) => value);

function revise(form) {
  try {
    const revised = withRunValues(form, editedArguments(form));
    for (const { dataset, value } of typedSecrets(form)) revised.config = { ...revised.config, [dataset.secret]: value };
    answer(cardOf(form), { type: "revise", arguments: revised });
  } catch (error) {
    showProblem(cardOf(form), { message: "The arguments are not valid JSON.", hint: error.message });
  }
}

const whatItSays = (card) => [...card.querySelectorAll("h2, .preview .more")].map((part) => part.textContent).join();

/** A typed secret makes a new card, which Confirm carries over to if it says nothing new. */
let confirming = null;

function confirm(card) {
  if (!typedSecrets(revisionOf(card)).length) return answer(card, { type: "confirm" });
  confirming = { id: card.id, says: whatItSays(card) };
  revise(revisionOf(card));
}

document.addEventListener("frame-shown", ({ detail: frame }) => {
  if (!confirming) return;
  if (frame.type === "decision" && frame.proposal_id === confirming.id) confirming.successor = frame.result?.proposal_id;
  if (frame.type !== "proposal" || frame.proposal_id !== confirming.successor) return;
  const card = byId(frame.proposal_id);
  if (whatItSays(card) === confirming.says) answer(card, { type: "confirm" });
  confirming = null;
});

function openEditor(form) {
  const template = form.querySelector("template");
  if (!form.querySelector(".editor")) template.after(template.content.cloneNode(true));
  return form.querySelector(".editor");
}

// The next card can appear under the pointer, where a double click's second half would confirm it.
on("click", ".decision [value=confirm]", (button, { detail: clicks }) => {
  if (clicks < 2) confirm(cardOf(button));
});
on("submit", ".decision", (form) => answer(cardOf(form), { type: "decline", reason: form.reason.value.trim() || null }));
on("click", ".decision [value=edit]", (button) => openEditor(revisionOf(cardOf(button))).querySelector("textarea").focus());
on("click", "[data-alternative]", (button) => {
  answer(cardOf(button), { type: "revise", arguments: parseExactly(button.dataset.alternative) });
});
on("click", "[data-follow-up]", (button) => decide({ type: button.dataset.followUp, proposal_id: cardOf(button).id }));

on("input", ".revision", (form) => showState(cardOf(form)));
on("keydown", ".revision", (form, { key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
});
on("submit", ".revision", revise);
on("reset", ".revision", (form) => {
  for (const part of form.querySelectorAll(".editor, .asked, [data-problem] > *")) part.remove();
  for (const input of form.querySelectorAll("input")) input.value = input.defaultValue;
  showState(cardOf(form));
  cardOf(form).querySelector("[value=edit]").focus({ preventScroll: true });
});

document.addEventListener("refused", (event) => {
  const { proposal_id: id } = event.detail;
  const card = document.querySelector(id ? `#${id}.pending` : ".pending[data-awaits=revise]");
  if (!card) return;
  event.preventDefault();
  showProblem(card, event.detail);
});
document.addEventListener("reopened", () => {
  for (const card of document.querySelectorAll(".pending[data-awaits]")) showState(card);
});
