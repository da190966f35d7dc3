# Model-written.
description: Bad arguments and failing SQL make no card. They go back to the model, which repairs them.
datasets:
  orders:
    csv: |
      order_id,dt,region,amount,status
      1,2026-10-01,north,100.00,paid
      2,2026-10-01,south,40.50,paid
      3,2026-10-02,north,25.25,refunded
      4,2026-10-02,south,10.00,paid
steps:
  - say: Build and deploy a pipeline `daily` that writes a dataset of that name, with `dt` and the `total` of the price column over all orders.
  - reply: {calls: [{name: create_pipeline, arguments: {name: daily, sql: SELECT 1}}]}
  - reply:
      calls:
        - name: create_pipeline
          arguments: &pipeline
            name: daily
            sources: [{dataset: orders}]
            stages: [{name: totals, sql: "SELECT dt, sum(price) AS total FROM orders GROUP BY dt"}]
            destination: {dataset: daily}
  - reply:
      text: There is no price column, so I used `amount`.
      calls:
        - name: create_pipeline
          arguments:
            <<: *pipeline
            stages: [{name: totals, sql: "SELECT dt, sum(amount) AS total FROM orders GROUP BY dt"}]
  - confirm: create_pipeline
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: daily}}]}
  - confirm: deploy_pipeline
  - reply: {text: It is deployed.}
expect:
  decisions: [applied, applied]
  replay_errors: [INVALID_ARGUMENTS, INVALID_SQL]
  queries:
    - sql: SELECT dt, total FROM daily ORDER BY dt
      rows: [[2026-10-01, 140.5], [2026-10-02, 35.25]]
