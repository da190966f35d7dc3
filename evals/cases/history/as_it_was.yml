# Model-written.
description: A question about an earlier version is answered from it, with nothing restored.
tags: [history]
start: [prices]
steps:
  - say: What did a hinge cost in the very first version of `prices`?
  - reply:
      calls:
        - {name: query, arguments: {sql: "SELECT price FROM prices WHERE sku = 'hinge'", versions: {prices: 1}}}
  - reply: {text: It cost 7.45.}
expect: {cards: 0, answer: [7.45]}
