// Unsaved text is not lost to a link, Back, a reload or a live refresh without a question.

import { byId } from "../dom.js";

const unsavedEditor = () => (byId("editor")?.isUnsaved ? byId("editor") : null);

addEventListener("beforeunload", (event) => unsavedEditor() && event.preventDefault());

document.addEventListener("htmx:before:request", (event) => {
  const editor = unsavedEditor();
  if (!editor || event.detail.ctx.target !== byId("work") || confirm("Leave the editor? Your unsaved changes will be lost.")) return;
  event.preventDefault();
  if (location.href !== editor.address) history.pushState({ htmx: true }, "", editor.address); // Back had already moved it
});

// A refresh brings a page with no editor when the pipeline has been deleted, or the server fails.
document.addEventListener("htmx:before:swap", (event) => {
  const { ctx, tasks } = event.detail;
  const isRefresh = ctx.swap === "innerMorph" && ctx.target === byId("work");
  if (isRefresh && unsavedEditor() && !tasks.some(({ fragment }) => fragment.querySelector("#editor"))) event.preventDefault();
});
