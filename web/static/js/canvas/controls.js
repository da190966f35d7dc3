// The controls of the pane, and of the pages around the canvas. The server draws all of them.

import { currentId, open, whenConnected } from "../conversation.js";
import { byId, on } from "../dom.js";
import { focusChat } from "../panel_size.js";
import { visit } from "../work_area.js";
import { ask } from "./address.js";
import "./canvas.js";

function select(id) {
  byId("canvas").goTo(id);
  byId("canvas").takeFocus();
}

on("click", "[data-select]", ({ dataset }) => select(dataset.select));
on("keydown", "#stage", (_, { key, target }) => key === "Escape" && !target.closest("[popover], search") && select(""));

on("click", "[data-pane-tab]", ({ dataset }) => ask({ tab: dataset.paneTab }));
on("keydown", "[data-pane-tab]", (tab, { key }) => {
  const next = { ArrowLeft: tab.previousElementSibling, ArrowRight: tab.nextElementSibling }[key];
  next?.focus();
  next?.click();
});

on("click", "[data-show-card]", async ({ dataset }) => {
  focusChat();
  if (dataset.in !== currentId()) open({ id: dataset.in });
  await whenConnected();
  const card = byId(dataset.showCard);
  card?.scrollIntoView();
  if (card) Object.assign(card, { tabIndex: -1 }).focus();
});

on("click", "[data-visit]", ({ dataset }) => visit(dataset.visit));
on("change", "form[data-submits-on-change]", (form) => form.requestSubmit());
