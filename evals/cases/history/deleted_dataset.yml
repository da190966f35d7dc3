# Model-written.
description: A deleted dataset comes back under another name, since its own has been taken.
tags: [history]
start: [shop]
setup:
  - {name: delete_dataset, arguments: {name: customers}}
  - {name: upload, arguments: {dataset: customers, csv: "id,name\n1,Gale Marine\n"}}
steps:
  - say: We deleted `customers` and then uploaded a new one. I need the old one back as `customers_2025`, and the new one left alone.
  - reply: {calls: [{name: call_operation, arguments: {operation: list_deleted_datasets}}]}
  - reply:
      calls:
        - name: call_operation
          arguments: {operation: restore_dataset, arguments: '{"name": "customers", "new_name": "customers_2025"}'}
  - confirm: all
  - reply: {text: It is back as `customers_2025`.}
expect:
  queries:
    - {sql: SELECT count(*) FROM customers_2025, rows: [[6]]}
    - {sql: FROM customers, rows: [[1, Gale Marine]]}
