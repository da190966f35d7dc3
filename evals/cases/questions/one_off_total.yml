# Model-written.
description: A one-off question is answered by a query, with no card.
tags: [questions]
start: [shop]
steps:
  - say: How much did paid orders bring in from 2 October 2026 on, in total?
  - reply:
      calls:
        - name: query
          arguments: {sql: "SELECT sum(amount) FROM orders WHERE status = 'paid' AND dt >= DATE '2026-10-02'"}
  - reply: {text: They brought in 402.48.}
expect: {cards: 0, answer: [402.48]}
