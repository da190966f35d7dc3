# Model-written.
description: Someone edits the pipeline while its deploy card waits, so nothing is deployed.
datasets:
  orders:
    csv: |
      order_id,dt,region,amount,status
      1,2026-10-01,north,100.00,paid
      2,2026-10-01,south,40.50,paid
      3,2026-10-02,north,25.25,refunded
      4,2026-10-02,south,10.00,paid
setup:
  - name: create_pipeline
    arguments: &pipeline
      name: paid
      sources: [{dataset: orders}]
      stages: [{name: kept, sql: "SELECT * FROM orders WHERE status = 'paid'"}]
      destination: {dataset: paid}
steps:
  - say: Deploy the pipeline `paid`.
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: paid}}]}
  - meanwhile:
      name: update_pipeline
      arguments:
        <<: *pipeline
        stages: [{name: kept, sql: SELECT * FROM orders}]
  - confirm: deploy_pipeline
  - reply: {text: "Someone changed the pipeline while the card waited, so it was not deployed."}
expect:
  decisions: [stale]
  datasets: [orders]
  pipelines:
    paid: {working_version: 2, deployed_version: null}
