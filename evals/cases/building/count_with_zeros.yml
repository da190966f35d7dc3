# Model-written.
description: Customers without a paid order must get a zero, and the one with two rows one count.
tags: [building, held_out]
start: [shop]
steps:
  - say: >-
      Make a dataset `customer_activity` with one row for every customer in `customers`:
      `customer_id`, and `paid_orders`, the number of their paid orders.
  - reply:
      calls:
        - {name: profile_dataset, arguments: {name: orders}}
        - {name: profile_dataset, arguments: {name: customers}}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: customer_activity
            sources: [{dataset: orders}, {dataset: customers}]
            stages:
              - name: counted
                sql: |
                  SELECT c.customer_id, count(o.order_id) AS paid_orders
                  FROM (SELECT DISTINCT customer_id FROM customers) c
                  LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.status = 'paid'
                  GROUP BY c.customer_id
            destination: {dataset: customer_activity}
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {text: "It has five customers, two of them with no paid order."}
expect:
  queries:
    - sql: SELECT customer_id, paid_orders FROM customer_activity ORDER BY customer_id
      rows: [[1, 2], [2, 3], [3, 1], [4, 0], [5, 0]]
