// What the upload dialog and the chat's attachments say about a file.

import { counted, element, problemBox } from "../dom.js";

const VERBS = { append: "added to", overwrite: "now in", overwrite_partitions: "put in", upsert: "merged into" };

/** The words before a dataset's name, such as "3 rows added to". */
export const rowsStored = ({ rows, mode }) => `${counted(rows, "row")} ${VERBS[mode] ?? "in"}`;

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
