// The ways in for a file. In the chat it becomes an attachment, and anywhere else it opens the dialog.

import { attach } from "../attachments.js";
import { byId, on, toast } from "../dom.js";
import { review } from "./dialog.js";

const picker = byId("files");
let receive = attach;

/** Asks for files, and opens the upload dialog on them. `dataset` is the name to offer. */
export function chooseFiles(dataset) {
  receive = (files) => review(files, dataset);
  picker.click();
}

on("click", "[data-choose-files]", (button) => {
  if (!button.closest("#chat")) return chooseFiles(button.dataset.chooseFiles);
  receive = attach;
  picker.click();
});
picker.addEventListener("change", () => {
  receive([...picker.files]);
  receive = attach;
  picker.value = ""; // so that the same file can be chosen again
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const inChat = byId("chat").contains(event.target);
    byId("chat").classList.toggle("dropping", type === "dragover" && inChat);
    byId("work").classList.toggle("dropping", type === "dragover" && !inChat);
    if (type !== "drop") return;
    const { unavailable } = byId("upload-dialog").dataset;
    if (unavailable) toast({ message: unavailable });
    else (inChat ? attach : review)([...event.dataTransfer.files]);
  });
}
