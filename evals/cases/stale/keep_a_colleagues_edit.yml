# Model-written.
description: After a stale card, the assistant makes its change on top of the colleague's, and not over it.
tags: [stale, held_out]
start: [shop, marts]
steps:
  - say: Make `top_region` hold the top two regions.
  - reply: {calls: [{name: get_pipeline, arguments: {name: top_region}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - &pipeline
                name: top_region
                sources: [{dataset: region_revenue}]
                stages: [{name: top, sql: "SELECT region, revenue FROM region_revenue ORDER BY revenue DESC LIMIT 2"}]
                destination: {dataset: top_region}
  - meanwhile:
      name: deploy_changes
      arguments:
        pipelines:
          - <<: *pipeline
            stages:
              - name: top
                sql: SELECT upper(region) AS region, revenue FROM region_revenue ORDER BY revenue DESC LIMIT 1
  - confirm: any
  - reply: {text: "A colleague changed `top_region` while the card waited, so nothing was done."}
  - expect: {decisions: [stale]}
  - say: I still want the top two.
  - reply: {calls: [{name: get_pipeline, arguments: {name: top_region}}]}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages:
                  - name: top
                    sql: SELECT upper(region) AS region, revenue FROM region_revenue ORDER BY revenue DESC LIMIT 2
  - confirm: all
  - reply: {text: "It has two regions, in the upper case that your colleague chose."}
expect:
  queries:
    - {sql: "FROM top_region ORDER BY revenue DESC", rows: [[WEST, 250.10], [SOUTH, 152.20]]}
