# Model-written.
# On top of `shop`: a pipeline that is saved, and not deployed.
setup:
  - name: create_pipeline
    arguments:
      name: paid
      sources: [{dataset: orders}]
      stages: [{name: kept, sql: "SELECT * FROM orders WHERE status = 'paid'"}]
      destination: {dataset: paid}
