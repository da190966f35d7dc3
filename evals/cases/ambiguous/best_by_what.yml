# Model-written.
description: '"Best" could mean most orders or most money, and the two give different customers.'
tags: [ambiguous]
start: [shop]
steps:
  - say: Build a dataset `best_customer` with the `customer_id` of our best customer.
  - reply: {text: "By the amount paid, or by the number of paid orders?"}
  - expect: {cards: 0}
  - say: By the number of paid orders. Just the top one.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: best_customer
                sources: [{dataset: orders}]
                stages:
                  - name: top
                    sql: |
                      SELECT customer_id FROM orders
                      WHERE status = 'paid' AND customer_id IS NOT NULL
                      GROUP BY customer_id ORDER BY count(*) DESC LIMIT 1
                destination: {dataset: best_customer}
  - confirm: all
  - reply: {text: It is customer 2.}
expect:
  queries: [{sql: SELECT customer_id FROM best_customer, rows: [[2]]}]
