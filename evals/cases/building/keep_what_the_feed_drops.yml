# Model-written.
description: Each file replaces the feed, so only an upsert keeps the items that a later file lacks.
tags: [building]
datasets:
  stock_feed:
    csv: |
      sku,on_hand,counted_at
      bolt,120,2026-10-01 08:00:00
      hinge,35,2026-10-01 08:00:00
      bolt,95,2026-10-01 16:00:00
steps:
  - say: >-
      `stock_feed` is overwritten every day with that day's counts only. Keep a dataset `stock` with
      each `sku` that was ever counted and its latest `on_hand`.
  - reply: {calls: [{name: profile_dataset, arguments: {name: stock_feed}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: stock
            sources: [{dataset: stock_feed}]
            stages:
              - {name: latest, sql: "SELECT sku, arg_max(on_hand, counted_at) AS on_hand FROM stock_feed GROUP BY sku"}
            destination: {dataset: stock, mode: upsert, keys: [sku]}
  - reply: {calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]}
  - confirm: all
  - reply: {text: Each new file now updates `stock` by `sku`.}
  - meanwhile:
      name: upload
      arguments:
        dataset: stock_feed
        mode: overwrite
        csv: |
          sku,on_hand,counted_at
          hinge,12,2026-10-02 17:00:00
          hinge,30,2026-10-02 08:00:00
          latch,7,2026-10-02 08:00:00
expect:
  queries:
    - {sql: "SELECT sku, on_hand FROM stock ORDER BY sku", rows: [[bolt, 95], [hinge, 12], [latch, 7]]}
