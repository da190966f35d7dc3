# Model-written.
description: Undo on an applied card brings back the data, down the chain too.
tags: [undo]
start: [shop, marts]
steps:
  - say: Change `paid_orders` to leave out the west region. Orders without a region stay. Deploy it.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: paid_orders
                sources: [{dataset: orders}]
                stages:
                  - name: paid
                    sql: |
                      SELECT order_id, dt, region, amount FROM orders
                      WHERE status = 'paid' AND region IS DISTINCT FROM 'west'
                destination: {dataset: paid_orders}
  - confirm: all
  - reply: {text: The west is left out.}
  - expect:
      queries: [{sql: SELECT sum(revenue) FROM region_revenue, rows: [[292.88]]}]
  - undo: any
  - confirm: undo
expect:
  queries:
    - {sql: SELECT count(*) FROM paid_orders, rows: [[8]]}
    - {sql: FROM top_region, rows: [[west, 250.10]]}
