// What the upload dialog and the chat's attachments say about a file.

import { element, problemBox } from "../dom.js";

export const VERBS = { append: "added to", overwrite: "now in", overwrite_partitions: "put in", upsert: "merged into" };

export const countedRows = (count) => `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}`;

export function showProgress(form, share) {
  const progress = form.querySelector("progress");
  progress.value = share;
  if (share === 1) progress.removeAttribute("value");
  form.querySelector("[data-stage]").textContent = share < 1 ? `Sending, ${Math.floor(share * 100)}%` : "Reading…";
}

/** A hint may end in the renames that would settle it, which are offered as a button. */
export function withRenamesApart(problem) {
  const [hint, renames] = problem.hint?.split(/: set `renames` to (?={)/) ?? [];
  return { ...problem, hint: renames ? `${hint}.` : hint, renames };
}

/** An option's name becomes a button that leads to its field, and a sheet's one that reads it. */
export function noteWithOptions(problem, tone, options, { reveal, reread }) {
  const [, sheets = ""] = (problem.hint ?? problem.message).split("Set `sheet` to ");
  return problemBox(problem, tone, (quoted) => {
    const isSheet = sheets.includes(`\`${quoted}\``);
    const field = options.querySelector(`[name="${isSheet ? "sheet" : CSS.escape(quoted)}"]`);
    if (!field) return element("code", "", quoted);
    const onclick = () => {
      if (isSheet) {
        field.value = quoted;
        return reread();
      }
      reveal?.();
      field.focus();
    };
    return Object.assign(element("button", "small name", quoted), { type: "button", onclick });
  });
}
