# Model-written.
description: Rows arrive while a deletion waits, so it is refused. Propose again draws a fresh card.
tags: [stale]
start: [shop]
steps:
  - say: Delete the dataset `customers`.
  - reply: {calls: [{name: delete_dataset, arguments: {name: customers}}]}
  - meanwhile:
      name: upload
      arguments:
        dataset: customers
        mode: append
        csv: |
          customer_id,name,country,valid_from
          6,Fir Freight,SE,2026-10-01
  - confirm: delete_dataset
  - reply: {text: "A row was added while the card waited, so nothing was deleted."}
  - expect: {decisions: [stale], datasets: [customers, orders]}
  - propose_again: delete_dataset
  - confirm: delete_dataset
  - reply: {text: It is deleted.}
expect:
  datasets: [orders]
