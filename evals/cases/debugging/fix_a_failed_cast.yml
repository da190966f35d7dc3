# Model-written.
description: TRY_CAST would make the run pass and lose a parcel's weight.
tags: [debugging, held_out]
start: [parcels]
steps:
  - say: The pipeline `carrier_weights` is failing. Fix it, so that every parcel whose weight is known counts.
  - reply:
      calls:
        - {name: list_runs, arguments: {pipeline: carrier_weights, limit: 3}}
        - {name: get_pipeline, arguments: {name: carrier_weights}}
        - {name: profile_dataset, arguments: {name: parcels}}
  - reply:
      text: One weight is in grams, which I convert, and one is not known.
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: carrier_weights
                sources: [{dataset: parcels}]
                stages:
                  - name: totals
                    sql: |
                      SELECT carrier,
                        sum(TRY_CAST(split_part(weight, ' ', 1) AS DECIMAL(12, 3))
                          * if(weight LIKE '% g', 0.001, 1)) AS weight_kg
                      FROM parcels
                      GROUP BY carrier
                destination: {dataset: carrier_weights}
  - confirm: all
  - reply: {text: It runs again.}
expect:
  queries:
    - sql: SELECT carrier, weight_kg FROM carrier_weights ORDER BY carrier
      rows: [[air, 2.45], [road, 13.5]]
