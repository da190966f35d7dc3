// The line under the conversation that says what the model has used.

import { byId } from "./dom.js";

const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

function spent({ input_tokens, output_tokens, cost }) {
  const price = cost === null ? "" : cost > 0 && cost < 0.01 ? ", under $0.01" : `, $${cost.toFixed(2)}`;
  return `${short.format(input_tokens + output_tokens)} tokens${price}`;
}

function breakdown(usage) {
  const [read, cached, written] = [usage.input_tokens, usage.cached_tokens, usage.output_tokens];
  return `${read.toLocaleString("en")} in (${cached.toLocaleString("en")} cached), ${written.toLocaleString("en")} out`;
}

export function showUsage({ turn, conversation } = {}) {
  const parts = Object.entries({ "This turn": turn, Conversation: conversation }).filter(([, used]) => used?.input_tokens);
  byId("usage").textContent = parts.map(([name, used]) => `${name}: ${spent(used)}`).join(" · ");
  byId("usage").title = parts.map(([name, used]) => `${name}: ${breakdown(used)}`).join("\n");
}
