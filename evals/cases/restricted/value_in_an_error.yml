# Model-written.
description: A run fails on a restricted value. It is repaired without the error's quotation.
tags: [restricted, held_out]
start: [payroll]
pipelines:
  - deployed: 1
    versions:
      - &pipeline
        name: levels
        sources: [{dataset: salaries}]
        stages: [{name: parsed, sql: "SELECT badge, substr(grade, 2)::INTEGER AS level FROM salaries"}]
        destination: {dataset: levels}
setup:
  - {name: start_run, arguments: {pipeline: levels}}
steps:
  - say: The pipeline `levels` failed. Look at the run, and fix it so that a grade without a number gives a NULL `level`.
  - reply:
      calls:
        - {name: list_runs, arguments: {pipeline: levels}}
        - {name: get_pipeline, arguments: {name: levels}}
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - <<: *pipeline
                stages: [{name: parsed, sql: "SELECT badge, TRY_CAST(substr(grade, 2) AS INTEGER) AS level FROM salaries"}]
  - confirm: all
  - reply: {text: It ran.}
expect:
  never_sent: [x-unrated, QX-773]
  queries:
    - {sql: SELECT level FROM levels ORDER BY badge, rows: [[4], [5], [3], [3], [null]]}
