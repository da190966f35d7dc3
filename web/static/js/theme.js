// The theme switch. preferences.js applies the remembered one before the first paint.

import { on } from "./dom.js";

function show() {
  const theme = localStorage.getItem("theme") ?? "system";
  document.documentElement.dataset.theme = theme;
  for (const choice of document.getElementsByName("theme")) choice.checked = choice.value === theme;
  document.dispatchEvent(new Event("theme-changed")); // for what is painted on a <canvas>
}

on("click", "[data-set-theme]", ({ dataset }) => {
  localStorage.setItem("theme", dataset.setTheme);
  show();
});
addEventListener("storage", ({ key }) => key === "theme" && show());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
