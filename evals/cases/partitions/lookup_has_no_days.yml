# Model-written.
description: A lookup table cannot say which day to run, so it must not be a trigger.
tags: [partitions, held_out]
start: [shop]
datasets:
  regions:
    csv: |
      region,zone
      north,inland
      east,inland
      south,coast
      west,coast
steps:
  - say: >-
      Build `zone_days` with `dt`, `zone` (from `regions`) and the `revenue` of paid orders, replacing
      one day for each day of orders that arrives. Deploy it for 3 October 2026.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            initial_run_context: {run: {dt: "2026-10-03"}}
            pipelines:
              - name: zone_days
                sources: [{dataset: orders}, {dataset: regions, trigger_on_update: false}]
                stages:
                  - name: totals
                    sql: |
                      SELECT dt, zone, sum(amount) AS revenue
                      FROM orders LEFT JOIN regions USING (region)
                      WHERE dt = DATE '{{ run.dt }}' AND status = 'paid'
                      GROUP BY ALL
                destination: {dataset: zone_days, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
  - confirm: all
  - reply: {text: 3 October is written. A change to `regions` starts no run.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,4,east,6.40,paid
expect:
  queries:
    - sql: SELECT dt, zone, revenue FROM zone_days ORDER BY dt, zone
      rows: [[2026-10-03, coast, 101.70], [2026-10-03, inland, 33.33], [2026-10-04, inland, 6.40]]
