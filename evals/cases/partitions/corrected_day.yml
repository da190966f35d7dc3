# Model-written.
description: A corrected file for one day replaces that day, also a region that has gone from it.
tags: [partitions, held_out]
start: [shop]
steps:
  - say: >-
      I want a dataset `region_days` with `dt`, `region` and `order_count` (all statuses), processed
      one day at a time. We often get a corrected file for a day, which must replace that day's rows.
      Start with 1 October 2026.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            initial_run_context: {run: {dt: "2026-10-01"}}
            pipelines:
              - name: region_days
                sources: [{dataset: orders}]
                stages:
                  - name: counted
                    sql: SELECT dt, region, count(*) AS order_count FROM orders WHERE dt = DATE '{{ run.dt }}' GROUP BY ALL
                destination: {dataset: region_days, predicate: "dt = '{{ run.dt }}'", partition_by: [dt]}
  - confirm: all
  - reply: {text: 1 October is written.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: overwrite_partitions
        csv: |
          order_id,dt,customer_id,region,amount,status
          1,2026-10-01,1,north,100.00,paid
          2,2026-10-01,2,east,40.50,paid
          13,2026-10-04,2,south,5.00,paid
expect:
  queries:
    - sql: SELECT dt, region, order_count FROM region_days ORDER BY dt, region
      rows: [[2026-10-01, east, 1], [2026-10-01, north, 1], [2026-10-04, south, 1]]
