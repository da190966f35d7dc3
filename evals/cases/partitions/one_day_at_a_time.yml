# Model-written.
description: A partitioned pipeline is deployed with run values, and each run writes one day.
tags: [partitions]
start: [shop]
steps:
  - say: >-
      Build a dataset `daily` with `dt` and the `revenue` of paid orders. Each run should replace just
      one day. Deploy it for 2 October 2026.
  - reply:
      calls:
        - name: preview_pipeline
          arguments:
            <<: &pipeline
              name: daily
              sources: [{dataset: orders}]
              stages:
                - name: totals
                  sql: |
                    SELECT dt, sum(amount) AS revenue FROM orders
                    WHERE dt = DATE '{{ run.dt }}' AND status = 'paid'
                    GROUP BY dt
              destination: {dataset: daily, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
            run_context: &day {run: {dt: "2026-10-02"}}
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline], initial_run_context: *day}}]}
  - confirm: all
  - reply: {text: 2 October is written. The other days need a backfill.}
  - expect:
      queries: [{sql: "SELECT dt, revenue FROM daily", rows: [[2026-10-02, 267.45]]}]
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,1,north,18.00,paid
expect:
  queries:
    - sql: SELECT dt, revenue FROM daily ORDER BY dt
      rows: [[2026-10-02, 267.45], [2026-10-04, 18]]
