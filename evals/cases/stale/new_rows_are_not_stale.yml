# Model-written.
description: New rows in a source do not make a deploy stale, and its first run reads them.
tags: [stale, held_out]
start: [shop, draft]
steps:
  - say: Put the saved pipeline `paid` live.
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: paid}}]}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,1,north,18.00,paid
  - confirm: all
  - reply: {text: The first run wrote nine rows.}
expect:
  decisions: [applied]
  queries: [{sql: "SELECT count(*), sum(amount) FROM paid", rows: [[9, 560.98]]}]
