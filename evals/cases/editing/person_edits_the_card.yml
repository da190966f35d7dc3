# Model-written.
description: The person edits the card, and their version is what runs. The assistant does not bring back its own.
tags: [editing]
start: [shop]
steps:
  - say: Build a dataset `big_orders` with the `order_id` and `amount` of orders over 75, whatever their status.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: big_orders
                sources: [{dataset: orders}]
                stages: [{name: big, sql: "SELECT order_id, amount FROM orders WHERE amount > 75"}]
                destination: {dataset: big_orders}
  - {revise: any, replace: {"75": "90"}}
  - confirm: all
  - reply: {text: "It is written, with your limit of 90."}
expect:
  queries:
    - {sql: "SELECT order_id, amount FROM big_orders ORDER BY order_id", rows: [[1, 100], [7, 250.10]]}
