# Model-written.
description: A comparison is answered with a bar chart of the right figures, and no pipeline.
tags: [charts]
start: [shop]
steps:
  - say: Show me a bar chart of paid revenue by region, as the regions are spelled in the data. Leave out orders without a region, and regions without a paid order.
  - reply:
      calls:
        - name: show_chart
          arguments:
            kind: bar
            x: region
            y: [revenue]
            sql: |
              SELECT region, sum(amount) AS revenue FROM orders
              WHERE status = 'paid' AND region IS NOT NULL
              GROUP BY region ORDER BY revenue DESC
  - reply: {text: The west leads.}
expect:
  cards: 0
  chart: {kind: bar, points: [[west, 250.10], [south, 152.20], [north, 133.33]]}
