# Model-written.
description: A column is renamed in two pipelines at once, and the chain goes on working.
tags: [editing]
start: [shop, marts]
steps:
  - say: Rename `revenue` to `sales` in `region_revenue` and in everything built on it.
  - reply:
      calls:
        - {name: get_lineage, arguments: {name: region_revenue}}
        - {name: get_pipeline, arguments: {name: region_revenue}}
        - {name: get_pipeline, arguments: {name: top_region}}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: region_revenue
                description: Read by the sales dashboard.
                sources: [{dataset: paid_orders}]
                stages:
                  - {name: totals, sql: "SELECT region, sum(amount) AS sales FROM paid_orders GROUP BY region"}
                destination: {dataset: region_revenue}
                checks: [{type: not_null, columns: [sales]}]
              - name: top_region
                sources: [{dataset: region_revenue}]
                stages:
                  - {name: top, sql: "SELECT region, sales FROM region_revenue ORDER BY sales DESC LIMIT 1"}
                destination: {dataset: top_region}
  - confirm: all
  - reply: {text: Both datasets now have `sales`.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,1,north,200.00,paid
expect:
  queries:
    - sql: FROM region_revenue ORDER BY region
      columns: [region, sales]
      rows: [[north, 333.33], [south, 152.20], [west, 250.10], [null, 7.35]]
    - {sql: FROM top_region, columns: [region, sales], rows: [[north, 333.33]]}
  pipelines:
    region_revenue: {deployed: {checks: [{type: not_null, columns: [sales]}]}}
