# Model-written.
description: An edit to a partitioned pipeline rewrites the one day that was asked for.
tags: [partitions]
start: [shop, daily]
steps:
  - say: >-
      From now on `daily_revenue` should subtract refunded amounts from the paid ones. Redo
      2 October 2026 with that, and leave the other days as they are.
  - reply: {calls: [{name: get_pipeline, arguments: {name: daily_revenue}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            initial_run_context: {run: {dt: "2026-10-02"}}
            pipelines:
              - name: daily_revenue
                sources: [{dataset: orders}]
                stages:
                  - name: totals
                    sql: |
                      SELECT dt, sum(if(status = 'refunded', -amount, amount)) AS revenue FROM orders
                      WHERE dt = DATE '{{ run.dt }}' AND status IN ('paid', 'refunded')
                      GROUP BY dt
                destination: {dataset: daily_revenue, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
  - confirm: all
  - reply: {text: 2 October is redone.}
expect:
  queries:
    - sql: SELECT dt, revenue FROM daily_revenue ORDER BY dt
      rows: [[2026-10-01, 140.50], [2026-10-02, 242.20]]
