// Messages that the server has not yet echoed. They outlast a reload, so none is lost unseen.

import { byId, element } from "./dom.js";

let waiting = JSON.parse(sessionStorage.getItem("unechoed") ?? "[]");

function keep(messages) {
  waiting = messages;
  sessionStorage.setItem("unechoed", JSON.stringify(waiting));
  const bubbles = waiting.map(({ text }) => element("div", "said", element("p", "verbatim", text)));
  byId("unechoed").replaceChildren(...bubbles);
}

/** `after` counts the messages already in the conversation, none of which can be the echo. */
export function add(text, after) {
  keep([...waiting, { text, after }]);
}

export function echoed(text, position) {
  // A command comes back with its secrets taken out.
  const command = text.match(/^(\/\w+\s).*secret/s)?.[1].trim();
  const isIt = (sent) => sent === text || (command && sent.startsWith(command));
  const found = waiting.find((message) => isIt(message.text) && message.after <= position);
  keep(waiting.filter((message) => message !== found));
}

export function forget() {
  keep([]);
}

/** Hands messages back to the box: all of them, or those that `slice` would pick. */
export function giveBack(...range) {
  const returned = waiting.slice(...range);
  keep(waiting.filter((message) => !returned.includes(message)));
  for (const { text } of returned.reverse()) {
    document.dispatchEvent(new CustomEvent("unsent", { detail: text }));
  }
}
