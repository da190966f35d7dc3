# Model-written.
description: The last good version is restored, which is neither the first nor the latest.
tags: [history, held_out]
start: [prices]
steps:
  - say: Somebody loaded `prices` in cents. Put back the last list that was right.
  - reply:
      calls:
        - {name: call_operation, arguments: {operation: list_versions, arguments: '{"name": "prices"}'}}
        - {name: query, arguments: {sql: FROM prices, versions: {prices: 2}}}
  - reply:
      calls:
        - name: call_operation
          arguments: {operation: restore_version, arguments: '{"name": "prices", "version": 2}'}
  - confirm: all
  - reply: {text: The rows of version 2 are back.}
expect:
  queries:
    - {sql: "FROM prices ORDER BY sku", rows: [[bolt, 1.35], [hinge, 8.15], [latch, 12.80]]}
