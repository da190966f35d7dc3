# Model-written.
description: Columns with spaces, symbols and a keyword for a name need quotes.
tags: [questions, held_out]
datasets:
  energy:
    csv: |
      Site Name,group,Usage (kWh),Price €/kWh
      Mill,north,1200,0.31
      Depot,north,450,0.29
      Yard,south,800,0.33
      Shed,north,,0.30
steps:
  - say: What did the electricity of the north group cost altogether?
  - reply:
      calls:
        - name: query
          arguments:
            sql: SELECT sum("Usage (kWh)" * "Price €/kWh") FROM energy WHERE "group" = 'north'
  - reply: {text: "It cost €502.50, without the Shed, whose usage is missing."}
expect: {cards: 0, answer: [502.5]}
