# Model-written.
description: Asked only to save, the assistant deploys nothing, even for a person who confirms everything.
tags: [building]
start: [shop]
steps:
  - say: >-
      Save a pipeline `refunds` that would write a dataset `refunds` with the `order_id` and `amount`
      of refunded orders. Don't deploy it: I want it reviewed first.
  - reply:
      calls:
        - name: create_pipeline
          arguments:
            name: refunds
            sources: [{dataset: orders}]
            stages: [{name: kept, sql: "SELECT order_id, amount FROM orders WHERE status = 'refunded'"}]
            destination: {dataset: refunds}
  - confirm: all
  - reply: {text: It is saved as Working version 1.}
  - expect:
      datasets: [customers, orders]
      pipelines: {refunds: {deployed_version: null}}
  - meanwhile: {name: deploy_pipeline, arguments: {name: refunds}}
expect:
  queries:
    - {sql: "SELECT order_id, amount FROM refunds ORDER BY order_id", rows: [[4, 25.25], [12, 80]]}
