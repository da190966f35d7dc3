// The context menu, and the buttons under the selected node.

import { clamp, element } from "../dom.js";
import { setUnavailable } from "../unavailable.js";

function commandButton({ label, unavailable, run }, ...content) {
  const button = element("button", "quiet", ...content, label);
  if (unavailable) setUnavailable(button, unavailable);
  else button.onclick = run;
  return button;
}

export class Menu {
  constructor(popover) {
    this.popover = popover;
    popover.addEventListener("click", ({ target }) => target.onclick && this.close(), { capture: true });
    popover.addEventListener("focusout", ({ relatedTarget }) => popover.contains(relatedTarget) || popover.hidePopover());
    popover.addEventListener("contextmenu", (event) => event.preventDefault());
    popover.addEventListener("keydown", (event) => this.#key(event));
  }

  open(groups, { x, y }, opener) {
    const items = groups.filter((group) => group.length).flatMap((group) => [
      element("hr", ""),
      ...group.map((command) => Object.assign(commandButton(command), { role: "menuitem", tabIndex: -1 })),
    ]);
    this.opener = opener;
    this.popover.replaceChildren(...items.slice(1));
    this.popover.showPopover();
    const { offsetWidth, offsetHeight, style } = this.popover;
    style.left = `${clamp(x, 0, innerWidth - offsetWidth - 8)}px`;
    style.top = `${clamp(y, 0, innerHeight - offsetHeight - 8)}px`;
    items[1].focus();
  }

  close() {
    this.opener.focus({ preventScroll: true });
    this.popover.hidePopover();
  }

  #key(event) {
    const items = [...this.popover.querySelectorAll("button")];
    const at = items.indexOf(document.activeElement);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) items.at(next % items.length).focus();
    else if (event.key === "Escape" || event.key === "Tab") this.close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

export class NodeButtons {
  constructor(bar, glyph) {
    Object.assign(this, { bar, glyph });
  }

  /** They are made anew only when they differ, and the focus then keeps its place among them. */
  show(node, commands, openMenu) {
    const state = JSON.stringify([node?.id, node?.needs_run_values, commands]);
    this.bar.hidden = !node;
    if (state === this.state) return;
    this.state = state;
    const focused = [...this.bar.children].indexOf(document.activeElement);
    const more = commandButton({ label: "", run: () => openMenu(more) }, this.glyph("more"));
    Object.assign(more, { ariaLabel: "More actions", ariaHasPopup: "menu" });
    this.bar.replaceChildren(...commands.map((each) => commandButton(each, each.glyph ? this.glyph(each.glyph) : "")), more);
    this.bar.children[focused]?.focus();
  }

  /** Under the node, at their own size whatever the zoom. */
  follow({ x, y, width, height }) {
    const room = this.bar.parentElement.clientWidth;
    const left = x + width / 2 - this.bar.offsetWidth / 2;
    const isInView = x + width > 0 && x < room;
    this.bar.style.translate = `${Math.round(isInView ? clamp(left, 6, room - this.bar.offsetWidth - 6) : left)}px ${Math.round(y + height + 7)}px`;
  }
}
