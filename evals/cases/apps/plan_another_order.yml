# Model-written.
description: An app is pointed at another order and then run, which takes two cards.
tags: [apps, held_out]
start: [warehouse, planner]
steps:
  - say: Switch the app `ship` over to order B-02, and run it.
  - reply: {calls: [{name: call_operation, arguments: {operation: get_app, arguments: '{"name": "ship"}'}}]}
  - reply:
      calls:
        - name: configure_app
          arguments:
            name: ship
            input_queries:
              - name: order_lines
                sql: |
                  SELECT item AS sku, cases AS quantity, length_cm * 10 AS length_mm,
                    width_cm * 10 AS width_mm, height_cm * 10 AS height_mm
                  FROM inputs.lines
                  WHERE order_id = 'B-02'
  - confirm: all
  - reply: {calls: [{name: run_app, arguments: {name: ship}}]}
  - reply: {calls: [{name: call_operation, arguments: {operation: show_app, arguments: '{"name": "ship"}'}}]}
  - reply: {text: The plan is open beside this chat.}
expect:
  queries:
    - {sql: "SELECT sku, count(*) FROM app_ship_placements GROUP BY sku", rows: [[soap, 9]]}
