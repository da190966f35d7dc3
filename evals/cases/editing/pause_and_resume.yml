# Model-written.
description: A paused pipeline misses an upload, and catches up once it is turned on again.
tags: [editing, held_out]
start: [shop, marts]
steps:
  - say: Stop `top_region` from updating for now, but keep it and its data. The other pipelines should go on.
  - reply: {calls: [{name: set_pipeline_enabled, arguments: {name: top_region, enabled: false}}]}
  - confirm: all
  - reply: {text: It is disabled.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,4,east,900.00,paid
  - expect:
      queries:
        - {sql: SELECT region FROM top_region, rows: [[west]]}
        - {sql: SELECT max(revenue) FROM region_revenue, rows: [[900]]}
  - say: Turn it back on.
  - reply: {calls: [{name: set_pipeline_enabled, arguments: {name: top_region, enabled: true}}]}
  - confirm: all
  - reply: {text: It will catch up with the next write.}
  - meanwhile: {name: start_run, arguments: {pipeline: region_revenue}}
expect:
  queries: [{sql: SELECT region FROM top_region, rows: [[east]]}]
