# Model-written.
description: One setting of an app changes, and the others stay.
tags: [apps, held_out]
start: [warehouse, planner]
steps:
  - say: Our new trucks are lower. In the app `ship`, limit the load's height to 1.2 m. No need to run it.
  - reply: {calls: [{name: configure_app, arguments: {name: ship, settings: {max_height_mm: 1200}}}]}
  - confirm: all
  - reply: {text: The limit is 1200 mm now.}
expect:
  datasets: [order_lines]
  reads:
    - name: get_app
      arguments: {name: ship}
      gives: {definition: {settings: {max_height_mm: 1200, min_support: 0.8}}}
