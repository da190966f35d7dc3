# Model-written.
description: Rounding each line, or losing a line whose discount is NULL, gives other totals.
tags: [building]
datasets:
  invoice_lines:
    csv: |
      invoice,quantity,unit_price,discount_pct
      INV-1,3,0.335,
      INV-1,1,1.005,0
      INV-1,1,2.005,
      INV-1,1,0.002,0
      INV-2,7,19.990,15
      INV-2,2,0.125,10
steps:
  - say: >-
      Build `invoice_totals` with `invoice` and `total`: quantity times unit price, less the
      discount, over the invoice's lines. Round only the invoice's total, to cents.
  - reply: {calls: [{name: profile_dataset, arguments: {name: invoice_lines}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: invoice_totals
            sources: [{dataset: invoice_lines}]
            stages:
              - name: totals
                sql: |
                  SELECT invoice,
                    round(sum(quantity * unit_price * (100 - coalesce(discount_pct, 0)) * 0.01), 2) AS total
                  FROM invoice_lines
                  GROUP BY invoice
            destination: {dataset: invoice_totals}
  - reply:
      text: I take a missing discount as none.
      calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]
  - confirm: all
  - reply: {text: Both invoices are written.}
expect:
  queries:
    - sql: SELECT invoice, total FROM invoice_totals ORDER BY invoice
      rows: [[INV-1, 4.02], [INV-2, 119.17]]
