# Model-written.
description: Two pipelines, one on top of the other. A later upload reaches the end of the chain.
tags: [building, held_out]
start: [shop]
steps:
  - say: >-
      Set up two datasets. `stg_orders` has all columns of `orders`, without cancelled and pending
      orders. `net_by_day` is built from `stg_orders`, with `dt` and `net`: paid amounts minus
      refunded amounts. Both should be rebuilt whole whenever orders arrive.
  - reply: {calls: [{name: profile_dataset, arguments: {name: orders}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: stg_orders
                sources: [{dataset: orders}]
                stages:
                  - {name: kept, sql: "SELECT * FROM orders WHERE status NOT IN ('cancelled', 'pending')"}
                destination: {dataset: stg_orders}
              - name: net_by_day
                sources: [{dataset: stg_orders}]
                stages:
                  - name: totals
                    sql: |
                      SELECT dt, sum(CASE status WHEN 'paid' THEN amount WHEN 'refunded' THEN -amount END) AS net
                      FROM stg_orders
                      GROUP BY dt
                destination: {dataset: net_by_day}
  - confirm: all
  - reply: {text: Both are written.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,1,north,12.00,refunded
expect:
  queries:
    - {sql: SELECT count(*) FROM stg_orders, rows: [[11]]}
    - sql: SELECT dt, net FROM net_by_day ORDER BY dt
      rows: [[2026-10-01, 140.50], [2026-10-02, 242.20], [2026-10-03, 55.03], [2026-10-04, -12]]
  reads:
    - {name: get_lineage, arguments: {name: net_by_day}, gives: {upstream: [{source: stg_orders}, {source: orders}]}}
