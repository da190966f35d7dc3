# Model-written.
description: Asked in words, the assistant takes back its own change, for later runs too.
tags: [undo, held_out]
start: [shop, marts]
steps:
  - say: Make `top_region` show the region with the lowest revenue instead, ignoring the NULL region.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: top_region
                sources: [{dataset: region_revenue}]
                stages:
                  - name: top
                    sql: SELECT region, revenue FROM region_revenue WHERE region IS NOT NULL ORDER BY revenue LIMIT 1
                destination: {dataset: top_region}
  - confirm: all
  - reply: {text: It shows the north now.}
  - expect:
      queries: [{sql: FROM top_region, rows: [[north, 133.33]]}]
  - say: That was a mistake. Take it back.
  - reply: {calls: [{name: undo, arguments: {change_id: {card: 1}}}]}
  - confirm: all
  - reply: {text: It is as it was.}
  - expect:
      queries: [{sql: FROM top_region, rows: [[west, 250.10]]}]
  - meanwhile: {name: start_run, arguments: {pipeline: top_region}}
expect:
  queries: [{sql: FROM top_region, rows: [[west, 250.10]]}]
