# Model-written.
description: A customer has two rows, so a plain join would count that customer's orders twice.
tags: [building]
start: [shop]
steps:
  - say: >-
      I need a dataset `country_revenue` with `country` and the `revenue` of paid orders, by the
      customer's current country. Put orders whose customer we don't know under 'unknown'.
  - reply:
      calls:
        - {name: profile_dataset, arguments: {name: orders}}
        - {name: profile_dataset, arguments: {name: customers}}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: country_revenue
            sources: [{dataset: orders}, {dataset: customers}]
            stages:
              - name: latest
                sql: SELECT customer_id, arg_max(country, valid_from) AS country FROM customers GROUP BY customer_id
              - name: totals
                sql: |
                  SELECT coalesce(country, 'unknown') AS country, sum(amount) AS revenue
                  FROM orders LEFT JOIN latest USING (customer_id)
                  WHERE status = 'paid'
                  GROUP BY ALL
            destination: {dataset: country_revenue}
  - reply:
      text: One customer has two rows, so I use the one with the latest `valid_from`.
      calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]
  - confirm: all
  - reply: {text: It is written.}
expect:
  queries:
    - sql: SELECT country, revenue FROM country_revenue WHERE revenue <> 0 ORDER BY country
      rows: [[DE, 383.43], [NL, 91.00], [unknown, 68.55]]
