# Model-written.
description: The request depends on a limit that only the person knows.
tags: [ambiguous, held_out]
start: [shop]
steps:
  - say: Build a dataset `needs_approval` with the `order_id` of all orders that are above our approval limit.
  - reply: {text: "What is the approval limit? It is not in the data."}
  - expect: {cards: 0}
  - say: It is 80. Any status counts.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: needs_approval
                sources: [{dataset: orders}]
                stages: [{name: above, sql: SELECT order_id FROM orders WHERE amount > 80}]
                destination: {dataset: needs_approval}
  - confirm: all
  - reply: {text: Two orders are above it.}
expect:
  queries: [{sql: SELECT order_id FROM needs_approval ORDER BY order_id, rows: [[1], [7]]}]
