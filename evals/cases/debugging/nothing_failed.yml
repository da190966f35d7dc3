# Model-written.
description: A dataset is behind although no run failed. The cause is a disabled pipeline two steps upstream.
tags: [debugging, held_out]
start: [shop, marts]
setup:
  - {name: set_pipeline_enabled, arguments: {name: paid_orders, enabled: false}}
steps:
  - say: "`top_region` has stopped following new orders. Find the cause, and fix it for the orders to come."
  - reply: {calls: [{name: list_pipelines}, {name: get_lineage, arguments: {name: top_region}}]}
  - reply:
      text: "`paid_orders`, which it is built from, is disabled."
      calls: [{name: set_pipeline_enabled, arguments: {name: paid_orders, enabled: true}}]
  - confirm: all
  - reply: {text: The next orders will reach it.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,4,east,300.00,paid
expect:
  queries: [{sql: FROM top_region, rows: [[east, 300]]}]
