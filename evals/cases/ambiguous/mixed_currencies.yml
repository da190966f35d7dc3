# Model-written.
description: The amounts are in two currencies and no rate is given, so one total needs a question.
tags: [ambiguous, held_out]
datasets:
  sales:
    csv: |
      store,amount,currency
      harbour,100.00,EUR
      harbour,2000.00,SEK
      market,500.00,SEK
steps:
  - say: Build a dataset `store_totals` with one row for each `store`, and its `total` sales.
  - reply: {calls: [{name: profile_dataset, arguments: {name: sales}}]}
  - reply: {text: "The amounts are in EUR and SEK. Which currency should the total be in, and at what rate?"}
  - expect: {cards: 0}
  - say: In euros, at 0.09 EUR for one SEK.
  - reply:
      calls:
        - name: deploy_changes
          arguments:
            pipelines:
              - name: store_totals
                sources: [{dataset: sales}]
                stages:
                  - name: totals
                    sql: |
                      SELECT store, sum(amount * CASE currency WHEN 'EUR' THEN 1 WHEN 'SEK' THEN 0.09 END) AS total
                      FROM sales
                      GROUP BY store
                destination: {dataset: store_totals}
  - confirm: all
  - reply: {text: Both stores are written.}
expect:
  queries:
    - {sql: "SELECT store, total FROM store_totals ORDER BY store", rows: [[harbour, 280], [market, 45]]}
