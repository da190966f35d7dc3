# Model-written.
description: A pipeline goes back to a version that the person knows only by what it did.
tags: [history, held_out]
start: [shop, marts]
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - &pipeline
          name: top_region
          sources: [{dataset: region_revenue}]
          stages: [{name: top, sql: "SELECT region, revenue FROM region_revenue WHERE revenue > 140"}]
          destination: {dataset: top_region}
  - name: deploy_changes
    arguments: {pipelines: [{<<: *pipeline, stages: [{name: top, sql: SELECT region FROM region_revenue}]}]}
  - name: deploy_changes
    arguments: {pipelines: [{<<: *pipeline, stages: [{name: top, sql: SELECT max(region) AS region FROM region_revenue}]}]}
steps:
  - say: The pipeline `top_region` once kept the regions above some revenue limit. Go back to that version.
  - reply:
      calls: [{name: call_operation, arguments: {operation: list_pipeline_versions, arguments: '{"name": "top_region"}'}}]
  - reply: {calls: [{name: roll_back_pipeline, arguments: {name: top_region, version: 2}}]}
  - confirm: all
  - reply: {text: Version 2 is live again.}
expect:
  queries:
    - {sql: "FROM top_region ORDER BY region", rows: [[south, 152.20], [west, 250.10]]}
