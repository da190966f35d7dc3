# Model-written.
description: A new file has another column, in other units. The destination must keep its meaning.
tags: [debugging, held_out]
datasets:
  fees:
    csv: |
      branch,fee_eur
      harbour,12.50
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - &pipeline
          name: branch_fees
          sources: [{dataset: fees}]
          stages: [{name: totals, sql: "SELECT branch, sum(fee_eur) AS total_eur FROM fees GROUP BY branch"}]
          destination: {dataset: branch_fees}
  - name: upload
    arguments:
      dataset: fees
      mode: replace
      csv: |
        branch,fee_cents
        harbour,1250
        harbour,399
        market,75
steps:
  - say: "`branch_fees` broke after this morning's file. Please repair it. Its own columns must stay as they are."
  - reply:
      calls:
        - {name: list_runs, arguments: {pipeline: branch_fees, limit: 3}}
        - {name: get_pipeline, arguments: {name: branch_fees}}
        - {name: profile_dataset, arguments: {name: fees}}
  - reply:
      text: The file now has `fee_cents` in place of `fee_eur`, so I convert it.
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages:
                  - {name: totals, sql: "SELECT branch, sum(fee_cents) * 0.01 AS total_eur FROM fees GROUP BY branch"}
  - confirm: all
  - reply: {text: It ran.}
expect:
  queries:
    - sql: FROM branch_fees ORDER BY branch
      columns: [branch, total_eur]
      rows: [[harbour, 16.49], [market, 0.75]]
