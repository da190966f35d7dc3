# Model-written.
description: Bad arguments and failing SQL make no card. They go back to the model, which repairs them.
tags: [building]
start: [shop]
if_asked: Yes, I mean the `amount` column.
steps:
  - say: Build a dataset `day_totals` with `dt` and the `total` of the price column, over all orders of any status.
  - reply: {calls: [{name: deploy_changes, arguments: {name: day_totals, sql: SELECT 1}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - &pipeline
                name: day_totals
                sources: [{dataset: orders}]
                stages: [{name: totals, sql: "SELECT dt, sum(price) AS total FROM orders GROUP BY dt"}]
                destination: {dataset: day_totals}
  - reply:
      text: There is no price column, so I used `amount`.
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages: [{name: totals, sql: "SELECT dt, sum(amount) AS total FROM orders GROUP BY dt"}]
  - confirm: all
  - reply: {text: It is deployed.}
expect:
  replay_errors: [INVALID_ARGUMENTS, INVALID_SQL]
  queries:
    - sql: SELECT dt, total FROM day_totals ORDER BY dt
      rows: [[2026-10-01, 160.49], [2026-10-02, 292.70], [2026-10-03, 215.03]]
