# Model-written.
description: Someone edits the pipeline while its deploy card waits, so nothing is deployed.
tags: [stale]
start: [shop, draft]
steps:
  - say: Deploy the pipeline `paid`.
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: paid}}]}
  - meanwhile:
      name: update_pipeline
      arguments:
        name: paid
        sources: [{dataset: orders}]
        stages: [{name: kept, sql: SELECT * FROM orders}]
        destination: {dataset: paid}
  - confirm: any
  - reply: {text: "Someone changed the pipeline while the card waited, so it was not deployed."}
expect:
  decisions: [stale]
  datasets: [customers, orders]
  pipelines:
    paid: {working_version: 2, deployed_version: null}
