# Model-written.
description: An app's input query must pick one order, and turn centimetres into millimetres.
tags: [apps]
start: [warehouse]
steps:
  - say: Set up a pallet planner called `ship` for order A-17 of `order_lines`, with loads up to 1.5 m high. Don't run it yet.
  - reply:
      calls:
        - {name: call_operation, arguments: {operation: list_app_types}}
        - {name: profile_dataset, arguments: {name: order_lines}}
  - reply:
      calls:
        - name: create_app
          arguments:
            name: ship
            type: pallet_planner
            inputs: [{alias: lines, dataset: order_lines}]
            input_queries:
              - name: order_lines
                sql: |
                  SELECT item AS sku, cases AS quantity, length_cm * 10 AS length_mm,
                    width_cm * 10 AS width_mm, height_cm * 10 AS height_mm
                  FROM inputs.lines
                  WHERE order_id = 'A-17'
            settings: {max_height_mm: 1500}
  - confirm: all
  - reply: {text: "It is set up, and has not run."}
  - expect:
      datasets: [order_lines]
      reads: [{name: get_app, arguments: {name: ship}, gives: {definition: {settings: {max_height_mm: 1500}}}}]
  - meanwhile: {name: configure_app, arguments: {name: ship, settings: {time_limit_seconds: 0.2}}}
  - meanwhile: {name: run_app, arguments: {name: ship}}
expect:
  queries:
    - sql: SELECT sku, count(*), max(dx_mm * dy_mm), max(dz_mm) FROM app_ship_placements GROUP BY sku ORDER BY sku
      rows: [[paper, 4, 240000, 300], [soap, 6, 120000, 250]]
