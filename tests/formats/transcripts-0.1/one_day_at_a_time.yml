# Model-written.
description: A partitioned pipeline is deployed with run values, and its first run writes one day.
datasets:
  orders:
    csv: |
      order_id,dt,region,amount,status
      1,2026-10-01,north,100.00,paid
      2,2026-10-01,south,40.50,paid
      3,2026-10-02,north,25.25,refunded
      4,2026-10-02,south,10.00,paid
    partition_by: dt
steps:
  - say: >-
      Build a pipeline `daily` that writes a dataset of that name with `dt` and `revenue` (the sum of
      amount over all orders), replacing only one day in each run. Deploy it for 2 October 2026.
  - reply:
      calls:
        - name: create_pipeline
          arguments:
            name: daily
            sources: [{dataset: orders}]
            stages:
              - name: totals
                sql: SELECT dt, sum(amount) AS revenue FROM orders WHERE dt = DATE '{{ run.dt }}' GROUP BY dt
            destination: {dataset: daily, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
  - confirm: create_pipeline
  - reply:
      calls:
        - name: deploy_pipeline
          arguments: {name: daily, initial_run_context: {run: {dt: "2026-10-02"}}}
  - confirm: deploy_pipeline
  - reply: {text: 2 October is written.}
  - meanwhile: {name: start_run, arguments: {pipeline: daily, run_context: {run: {dt: "2026-10-01"}}}}
expect:
  decisions: [applied, applied]
  queries:
    - sql: SELECT dt, revenue FROM daily ORDER BY dt
      rows: [[2026-10-01, 140.5], [2026-10-02, 35.25]]
