# Model-written.
description: A pipeline is created and deployed, each on its own card, and the data is there.
datasets:
  orders:
    csv: |
      order_id,dt,region,amount,status
      1,2026-10-01,north,100.00,paid
      2,2026-10-01,south,40.50,paid
      3,2026-10-02,north,25.25,refunded
      4,2026-10-02,south,10.00,paid
steps:
  - say: Build and deploy a pipeline `by_region` that writes a dataset of that name, with `region` and the `revenue` of paid orders.
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: by_region
            sources: [{dataset: orders}]
            stages:
              - name: totals
                sql: SELECT region, sum(amount) AS revenue FROM orders WHERE status = 'paid' GROUP BY region
            destination: {dataset: by_region}
  - reply: {text: The draft works., calls: [{name: create_pipeline, arguments: *pipeline}]}
  - confirm: create_pipeline
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: by_region}}]}
  - confirm: deploy_pipeline
  - reply: {text: The first run wrote two rows.}
expect:
  decisions: [applied, applied]
  queries:
    - sql: SELECT region, revenue FROM by_region ORDER BY region
      rows: [[north, 100], [south, 50.5]]
