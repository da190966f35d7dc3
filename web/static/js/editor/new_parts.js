// What a new pipeline, and each part added to one, starts as.

import { sqlName } from "./sql_names.js";

function freeStageName({ sources, stages }) {
  const taken = new Set([...sources.map((each) => each.alias ?? each.dataset), ...stages.map((each) => each.name)]);
  let number = stages.length + 1;
  while (taken.has(`stage_${number}`)) number++;
  return `stage_${number}`;
}

export const selectAll = (table) => `SELECT *\nFROM ${sqlName(table)}`;

export const NEW_PARTS = {
  sources: () => ({ dataset: null, trigger_on_update: true }),
  stages: (draft) => ({ name: freeStageName(draft), sql: draft.stages.at(-1)?.name ? selectAll(draft.stages.at(-1).name) : "" }),
  destination: (draft) => ({ dataset: draft.name, mode: "overwrite", on_schema_change: "fail" }),
  checks: () => ({ type: "not_null" }),
  schedule: () => ({ cron: "0 6 * * *", time_zone: "UTC", run_mapping: {} }),
};

export function newPipeline(datasets, sql) {
  const draft = { name: null, description: "", stages: [], checks: [], destination: null, schedule: null };
  draft.sources = datasets.map((dataset) => ({ ...NEW_PARTS.sources(), dataset }));
  draft.stages.push({ name: freeStageName(draft), sql });
  return draft;
}
