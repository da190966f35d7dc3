# Model-written.
description: A pipeline is created and then deployed, each on its own card, and the data is there.
tags: [building]
start: [shop]
steps:
  - say: Build a dataset `by_region` with `region` and the `revenue` of paid orders. Orders without a region get a row too, with NULL.
  - reply: {calls: [{name: profile_dataset, arguments: {name: orders}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: by_region
            sources: [{dataset: orders}]
            stages:
              - name: totals
                sql: SELECT region, sum(amount) AS revenue FROM orders WHERE status = 'paid' GROUP BY region
            destination: {dataset: by_region}
  - reply: {text: The draft works., calls: [{name: create_pipeline, arguments: *pipeline}]}
  - confirm: all
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: by_region}}]}
  - reply: {text: The first run wrote four rows.}
expect:
  queries:
    - sql: SELECT region, revenue FROM by_region WHERE revenue <> 0 ORDER BY region
      rows: [[north, 133.33], [south, 152.20], [west, 250.10], [null, 7.35]]
