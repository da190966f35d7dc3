# Model-written.
# On top of `warehouse`: an app that has not run yet.
setup:
  - name: create_app
    arguments:
      name: ship
      type: pallet_planner
      inputs: [{alias: lines, dataset: order_lines, trigger_on_update: false}]
      input_queries:
        - name: order_lines
          sql: >-
            SELECT item AS sku, cases AS quantity, length_cm * 10 AS length_mm,
              width_cm * 10 AS width_mm, height_cm * 10 AS height_mm
            FROM inputs.lines WHERE order_id = 'A-17'
      settings: {max_height_mm: 1800, min_support: 0.8, time_limit_seconds: 0.2}
