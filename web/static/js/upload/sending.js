// What the upload dialog and the chat's attachments both do with a file and its form.

import { request, upload } from "../server.js";

/** The dataset's `name` that a file's name suggests, and whether it is `taken`. */
export const nameFor = (file) => request(`/panel/dataset-name?${new URLSearchParams({ file: file.name })}`);

/** Rows that joined others cannot be told from them, so they cannot be read again. */
export const canBeReadAgain = (mode) => ["create", "replace", "overwrite"].includes(mode);

export function showProgress(form, share) {
  const progress = form.querySelector("progress");
  progress.value = share;
  if (share === 1) progress.removeAttribute("value");
  form.querySelector("[data-stage]").textContent = share < 1 ? `Sending, ${Math.floor(share * 100)}%` : "Reading…";
}

/** Sends the form's options with what is `chosen`. Gives the result and the mode. */
export async function send(form, chosen, signal, path) {
  const fields = new FormData(form);
  for (const [name, value] of Object.entries(chosen)) fields.set(name, value);
  fields.delete("dataset_name");
  return { ...(await upload(fields, (share) => showProgress(form, share), signal, path)), mode: chosen.mode };
}

/** A part's `data-in` lists the states in which it shows. */
export function showPartsIn(form, state) {
  for (const part of form.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(state);
}
