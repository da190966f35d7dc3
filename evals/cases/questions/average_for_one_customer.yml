# Model-written.
description: The customer has two rows and two equal orders, which a join or DISTINCT gets wrong.
tags: [questions, held_out]
start: [shop]
steps:
  - say: What has Blue Harbor paid us in total, and what is their average paid order?
  - reply:
      calls:
        - name: query
          arguments:
            sql: |
              SELECT sum(amount), avg(amount) FROM orders
              WHERE status = 'paid' AND customer_id IN (SELECT customer_id FROM customers WHERE name = 'Blue Harbor')
  - reply: {text: The three orders are above.}
expect: {cards: 0, answer: [91, 30.33]}
