# Model-written.
description: The request says "this", and the filter that the pipeline has must stay.
tags: [editing]
start: [shop, marts]
steps:
  - say: Leave orders of less than 40.50 out of this one too, and deploy it.
    viewing: {pipeline: paid_orders}
  - reply: {calls: [{name: get_pipeline, arguments: {name: paid_orders}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: paid_orders
                sources: [{dataset: orders}]
                stages:
                  - name: paid
                    sql: SELECT order_id, dt, region, amount FROM orders WHERE status = 'paid' AND amount >= 40.50
                destination: {dataset: paid_orders}
  - confirm: all
  - reply: {text: Five orders are left.}
expect:
  queries:
    - {sql: SELECT order_id FROM paid_orders ORDER BY order_id, rows: [[1], [2], [7], [8], [11]]}
    - {sql: SELECT sum(revenue) FROM region_revenue, rows: [[492.30]]}
