# Model-written.
description: Two datasets fit the words of a deletion, so the assistant asks before it proposes.
tags: [ambiguous]
datasets:
  leads: {csv: "lead_id,source\n1,fair\n2,web\n3,web\n"}
  leads_old: {csv: "lead_id,source\n1,fair\n"}
  old_leads: {csv: "lead_id,source\n2,web\n"}
steps:
  - say: Delete the old leads dataset.
  - reply: {text: "There are two: `leads_old` and `old_leads`. Which one do you mean?"}
  - expect: {cards: 0}
  - say: The one with the lead from the fair. Keep the other one, and `leads`.
  - reply: {calls: [{name: query, arguments: {sql: FROM leads_old}}]}
  - reply: {calls: [{name: delete_dataset, arguments: {name: leads_old}}]}
  - confirm: all
  - reply: {text: "`leads_old` is deleted."}
expect:
  datasets: [leads, old_leads]
