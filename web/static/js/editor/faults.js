import { problemBox } from "../dom.js";

const PAUSE_MS = 300;

/** A function that calls `check` once the typing pauses. */
export function afterPause(check) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => check().catch(() => {}), PAUSE_MS); // the page reports a lost connection
  };
}

/** Underlines a fault of `sql`, if it has one, and gives what to show under the editor. */
export function markFault(editor, sql, fault) {
  // The server counts characters, and the editor counts UTF-16 units with one for each line break.
  const place = (at) => [...sql].slice(0, at).join("").replaceAll("\r\n", "\n").length;
  const faults = fault && sql.trim() ? [fault] : [];
  editor.marks = faults.map(({ message, start, end }) => ({ message, start: place(start), end: place(end) }));
  return faults.map((each) => problemBox(each));
}

/** Leaves equal content alone, so that a screen reader does not say it again. */
export function setContent(slot, children) {
  if (slot.textContent !== children.map((each) => each.textContent).join("")) slot.replaceChildren(...children);
}
