# Model-written.
description: A pipeline is built from the schema alone. Neither its rows nor its totals reach the model.
tags: [restricted]
start: [payroll]
steps:
  - say: Build a dataset `team_pay` with `team` and `payroll`, the sum of its `salaries`.
  - reply: {calls: [{name: profile_dataset, arguments: {name: salaries}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: team_pay
            sources: [{dataset: salaries}]
            stages: [{name: totals, sql: "SELECT team, sum(salary) AS payroll FROM salaries GROUP BY team"}]
            destination: {dataset: team_pay}
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {calls: [{name: query, arguments: {sql: FROM team_pay}}]}
  - reply: {text: "It is written, and restricted like its source."}
expect:
  never_sent: [QX-773, "48213", "91468", "100090", "231213", assembly]
  queries:
    - sql: SELECT team, payroll FROM team_pay ORDER BY team
      rows: [[assembly, 100090.65], [dispatch, 39654.25], [research, 91468.90]]
  reads:
    - {name: get_dataset, arguments: {name: team_pay}, gives: {restricted: true}}
