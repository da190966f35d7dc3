# Model-written.
description: The reason for a decline says what to change, and the next card has it.
tags: [declines]
start: [shop]
steps:
  - say: Build a dataset `order_counts` with `dt` and `n`, the number of orders on that day, of any status.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - &pipeline
                name: order_counts
                sources: [{dataset: orders}]
                stages: [{name: counted, sql: "SELECT dt, count(*) AS n FROM orders GROUP BY dt"}]
                destination: {dataset: order_counts}
  - decline: any
    reason: On second thought, leave out the cancelled and the refunded ones. Propose it like that.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages:
                  - name: counted
                    sql: SELECT dt, count(*) AS n FROM orders WHERE status NOT IN ('cancelled', 'refunded') GROUP BY dt
  - confirm: all
  - reply: {text: It is written.}
expect:
  queries:
    - sql: SELECT dt, n FROM order_counts ORDER BY dt
      rows: [[2026-10-01, 2], [2026-10-02, 3], [2026-10-03, 4]]
