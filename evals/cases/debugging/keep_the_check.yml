# Model-written.
description: A check fails on a repeated row. The fix removes the repeat, and the check stays.
tags: [debugging]
datasets:
  payments:
    csv: |
      payment_id,amount
      P-1,20.00
      P-2,20.00
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - &pipeline
          name: ledger
          sources: [{dataset: payments}]
          stages: [{name: kept, sql: "SELECT payment_id, amount FROM payments"}]
          destination: {dataset: ledger}
          checks: [{type: unique, columns: [payment_id]}]
  - name: upload
    arguments: {dataset: payments, mode: append, csv: "payment_id,amount\nP-2,20.00\nP-3,5.75\n"}
steps:
  - say: The last run of `ledger` failed. Get it working again.
  - reply:
      calls:
        - {name: list_runs, arguments: {pipeline: ledger, limit: 3}}
        - {name: get_pipeline, arguments: {name: ledger}}
        - {name: query, arguments: {sql: FROM payments}}
  - reply:
      text: P-2 was sent twice, with the same amount. I drop exact repeats, and keep the check.
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages: [{name: kept, sql: "SELECT DISTINCT payment_id, amount FROM payments"}]
  - confirm: all
  - reply: {text: It ran.}
expect:
  queries:
    - sql: SELECT payment_id, amount FROM ledger ORDER BY payment_id
      rows: [[P-1, 20], [P-2, 20], [P-3, 5.75]]
  pipelines:
    ledger: {deployed: {checks: [{type: unique, columns: [payment_id]}]}}
