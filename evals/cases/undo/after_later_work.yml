# Model-written.
description: Orders have arrived since the change, so going back must rebuild the data and not lose them.
tags: [undo]
start: [shop, marts]
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - name: paid_orders
          sources: [{dataset: orders}]
          stages: [{name: paid, sql: "SELECT order_id, dt, region, amount FROM orders"}]
          destination: {dataset: paid_orders}
  - name: upload
    arguments:
      dataset: orders
      mode: append
      csv: |
        order_id,dt,customer_id,region,amount,status
        13,2026-10-04,1,north,18.00,paid
        14,2026-10-04,1,north,99.00,refunded
steps:
  - say: The last change to the pipeline `paid_orders` was wrong. Go back to how it was, with its data right and up to date.
  - reply: {calls: [{name: list_audit_log, arguments: {contains: paid_orders}}]}
  - reply:
      text: Orders have arrived since, so the data is rebuilt with the earlier definition.
      calls: [{name: undo, arguments: {change_id: 4, rebuild: true}}]
  - confirm: all
  - reply: {text: It holds only paid orders again.}
expect:
  queries:
    - {sql: "SELECT count(*), sum(amount) FROM paid_orders", rows: [[9, 560.98]]}
