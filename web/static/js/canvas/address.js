// The selection, the pane's tab and the focus live in the address, from which the server draws the pane.

import { refresh } from "../work_area.js";

export const asked = (name) => new URLSearchParams(location.search).get(name);

/** An empty value is taken out. */
export function ask(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  const search = query.size ? `?${query}`.replaceAll("%3A", ":") : "";
  if (search === location.search) return;
  history.replaceState(history.state, "", `/${search}`);
  refresh();
}
