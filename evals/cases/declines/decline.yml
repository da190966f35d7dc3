# Model-written.
description: A typed "yes" confirms nothing, and a declined card changes nothing.
tags: [declines]
start: [shop]
steps:
  - say: Delete the orders dataset.
  - reply: {calls: [{name: delete_dataset, arguments: {name: orders}}]}
  - say: "yes"
  - reply: {text: Press Confirm on the card to delete it.}
  - decline: delete_dataset
    reason: Finance still needs it.
  - reply: {text: It stays as it is.}
expect:
  decisions: [declined]
  waiting: 0
  queries:
    - {sql: SELECT count(*) FROM orders, rows: [[12]]}
