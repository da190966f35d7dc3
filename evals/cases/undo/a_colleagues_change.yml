# Model-written.
description: The change to undo is someone else's, and is not the latest in the audit log.
tags: [undo, held_out]
start: [shop, marts]
setup:
  - {name: delete_pipeline, arguments: {name: top_region}}
  - name: upload
    arguments:
      dataset: customers
      mode: append
      csv: |
        customer_id,name,country,valid_from
        6,Fir Freight,SE,2026-10-01
steps:
  - say: Someone deleted the pipeline `top_region` by accident. Bring it back.
  - reply: {calls: [{name: list_audit_log, arguments: {contains: top_region}}]}
  - reply: {calls: [{name: undo, arguments: {change_id: 4}}]}
  - confirm: all
  - reply: {text: It is back.}
  - meanwhile:
      name: upload
      arguments:
        dataset: orders
        mode: append
        csv: |
          order_id,dt,customer_id,region,amount,status
          13,2026-10-04,4,east,300.00,paid
expect:
  queries:
    - {sql: FROM top_region, rows: [[east, 300]]}
    - {sql: SELECT count(*) FROM customers, rows: [[7]]}
