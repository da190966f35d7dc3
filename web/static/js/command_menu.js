// The slash commands that are offered while the first word of one is typed.

import { byId, on } from "./dom.js";

const menu = byId("commands");

export function offerCommands(box, write) {
  let offered = [];
  let chosen = null;

  function offer(options, at = 0) {
    offered = options;
    chosen = offered.at(at % offered.length) ?? null;
    menu.hidden = !chosen;
    for (const option of menu.children) {
      option.hidden = !offered.includes(option);
      option.ariaSelected = option === chosen;
    }
    box.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  }

  const complete = (option) => write(`${option.dataset.name} `);
  const keys = {
    ArrowDown: () => offer(offered, offered.indexOf(chosen) + 1),
    ArrowUp: () => offer(offered, offered.indexOf(chosen) - 1),
    Escape: () => offer([]),
    Tab: () => complete(chosen),
    Enter: () => complete(chosen),
  };

  box.addEventListener("input", () => {
    const typed = box.value.toLowerCase();
    offer([...menu.children].filter(({ dataset }) => typed && dataset.name.startsWith(typed)));
  });
  box.addEventListener("blur", keys.Escape);
  box.addEventListener("keydown", (event) => {
    const sendsWholeName = event.key === "Enter" && box.value === chosen?.dataset.name;
    if (!chosen || !keys[event.key] || event.shiftKey || sendsWholeName) return;
    event.preventDefault();
    keys[event.key]();
  });
  on("mousedown", "#commands li", (option, event) => {
    event.preventDefault(); // the box keeps the focus
    complete(option);
  });
}
