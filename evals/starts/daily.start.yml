# Model-written.
# On top of `shop`: a pipeline that replaces one day in each run, and has written 1 and 2 October.
setup:
  - name: deploy_changes
    arguments:
      initial_run_context: {run: {dt: "2026-10-01"}}
      pipelines:
        - name: daily_revenue
          sources: [{dataset: orders}]
          stages:
            - name: totals
              sql: >-
                SELECT dt, sum(amount) AS revenue FROM orders
                WHERE dt = DATE '{{ run.dt }}' AND status = 'paid' GROUP BY dt
          destination: {dataset: daily_revenue, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
  - {name: start_run, arguments: {pipeline: daily_revenue, run_context: {run: {dt: "2026-10-02"}}}}
