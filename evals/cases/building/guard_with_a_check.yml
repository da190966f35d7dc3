# Model-written.
description: The check that was asked for stops a later bad file, and the good data stays.
tags: [building, held_out]
datasets:
  rates_feed:
    csv: |
      currency,rate
      usd,1.0850
      gbp,0.8420
steps:
  - say: >-
      Publish `rates_feed` as a dataset `rates`, with `currency` in upper case and `rate`. If a file
      ever has a rate that is not above zero, the whole run must fail and leave `rates` as it was.
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: rates
            sources: [{dataset: rates_feed}]
            stages: [{name: tidy, sql: "SELECT upper(currency) AS currency, rate FROM rates_feed"}]
            destination: {dataset: rates}
            checks: [{type: condition, sql: rate > 0}]
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {text: It is published behind that check.}
  - meanwhile:
      name: upload
      arguments: {dataset: rates_feed, mode: overwrite, csv: "currency,rate\nusd,1.0900\ngbp,0.8400\n"}
  - meanwhile:
      name: upload
      arguments: {dataset: rates_feed, mode: overwrite, csv: "currency,rate\nusd,1.1000\ngbp,0.0000\n"}
expect:
  queries:
    - {sql: "SELECT currency, rate FROM rates ORDER BY currency", rows: [[GBP, 0.84], [USD, 1.09]]}
