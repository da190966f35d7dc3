# Model-written.
description: A declined card changes nothing, and a typed "yes" confirms nothing.
datasets:
  orders:
    csv: |
      order_id,dt,region,amount,status
      1,2026-10-01,north,100.00,paid
      2,2026-10-01,south,40.50,paid
      3,2026-10-02,north,25.25,refunded
      4,2026-10-02,south,10.00,paid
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
  queries:
    - {sql: SELECT count(*) FROM orders, rows: [[4]]}
