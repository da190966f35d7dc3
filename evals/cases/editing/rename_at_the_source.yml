# Model-written.
description: The request names one dataset, and the pipeline that reads the column must change with it.
tags: [editing, held_out]
start: [shop, marts]
steps:
  - say: In `paid_orders`, call the `amount` column `gross`. The datasets downstream must keep working, with the columns they have now.
  - reply:
      calls:
        - {name: get_pipeline, arguments: {name: paid_orders}}
        - {name: get_pipeline, arguments: {name: region_revenue}}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: paid_orders
                sources: [{dataset: orders}]
                stages:
                  - {name: paid, sql: "SELECT order_id, dt, region, amount AS gross FROM orders WHERE status = 'paid'"}
                destination: {dataset: paid_orders}
              - name: region_revenue
                description: Read by the sales dashboard.
                sources: [{dataset: paid_orders}]
                stages:
                  - {name: totals, sql: "SELECT region, sum(gross) AS revenue FROM paid_orders GROUP BY region"}
                destination: {dataset: region_revenue}
                checks: [{type: not_null, columns: [revenue]}]
  - confirm: all
  - reply: {text: "It is `gross` now, and `region_revenue` reads it."}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,2,south,100.00,paid
expect:
  queries:
    - {sql: FROM paid_orders LIMIT 0, columns: [order_id, dt, region, gross], rows: []}
    - {sql: SELECT sum(revenue) FROM region_revenue, rows: [[642.98]]}
    - {sql: FROM top_region, columns: [region, revenue], rows: [[south, 252.20]]}
