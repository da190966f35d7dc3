# Model-written.
description: A column is added, and the pipeline keeps the check and the description that it had.
tags: [editing, held_out]
start: [shop, marts]
steps:
  - say: Add a column `order_count` to `region_revenue`.
  - reply: {calls: [{name: get_pipeline, arguments: {name: region_revenue}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: region_revenue
            description: Read by the sales dashboard.
            sources: [{dataset: paid_orders}]
            stages:
              - name: totals
                sql: SELECT region, sum(amount) AS revenue, count(*) AS order_count FROM paid_orders GROUP BY region
            destination: {dataset: region_revenue}
            checks: [{type: not_null, columns: [revenue]}]
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {text: The column is there.}
expect:
  queries:
    - sql: SELECT region, revenue, order_count FROM region_revenue ORDER BY region
      rows: [[north, 133.33, 2], [south, 152.20, 4], [west, 250.10, 1], [null, 7.35, 1]]
  pipelines:
    region_revenue:
      deployed: {description: Read by the sales dashboard., checks: [{type: not_null}]}
