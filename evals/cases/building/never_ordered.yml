# Model-written.
description: One order has no customer, so NOT IN would find nobody. The list follows a later upload.
tags: [building, held_out]
start: [shop]
steps:
  - say: >-
      Keep a dataset `prospects` up to date with the `customer_id` and `name` of the customers who
      have never placed an order of any status.
  - reply: {calls: [{name: profile_dataset, arguments: {name: orders}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: prospects
            sources: [{dataset: customers}, {dataset: orders}]
            stages:
              - name: without_orders
                sql: SELECT DISTINCT customer_id, name FROM customers ANTI JOIN orders USING (customer_id)
            destination: {dataset: prospects}
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {text: There is one such customer.}
  - expect:
      queries: [{sql: "SELECT customer_id, name FROM prospects", rows: [[5, Elm Print]]}]
  - meanwhile:
      name: upload
      arguments:
        dataset: customers
        mode: append
        csv: |
          customer_id,name,country,valid_from
          6,Fir Freight,SE,2026-10-01
          6,Fir Freight,NO,2026-10-03
expect:
  queries:
    - sql: SELECT customer_id, name FROM prospects ORDER BY customer_id
      rows: [[5, Elm Print], [6, Fir Freight]]
