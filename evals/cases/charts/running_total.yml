# Model-written.
description: A trend is answered with a chart whose points add up day by day.
tags: [charts, held_out]
start: [shop]
steps:
  - say: Plot just the running total of paid revenue, with one point for each `dt`.
  - reply:
      calls:
        - name: show_chart
          arguments:
            kind: line
            x: dt
            y: [so_far]
            sql: |
              SELECT dt, sum(sum(amount)) OVER (ORDER BY dt) AS so_far FROM orders
              WHERE status = 'paid'
              GROUP BY dt ORDER BY dt
  - reply: {text: It reaches 542.98 on 3 October.}
expect:
  cards: 0
  chart: {points: [[2026-10-01, 140.50], [2026-10-02, 407.95], [2026-10-03, 542.98]]}
