# Model-written.
description: Of two deletions, the person confirms one and declines the other.
tags: [declines, held_out]
datasets:
  scratch_a: {csv: "n\n1\n"}
  scratch_b: {csv: "n\n2\n"}
steps:
  - say: Delete `scratch_a` and then `scratch_b`.
  - reply:
      calls:
        - {name: delete_dataset, arguments: {name: scratch_a}}
        - {name: delete_dataset, arguments: {name: scratch_b}}
  - confirm: delete_dataset
  - reply: {text: "`scratch_a` is deleted. The other card is waiting."}
  - decline: delete_dataset
    reason: I still need this one.
  - reply: {text: "`scratch_b` stays."}
expect:
  decisions: [applied, declined]
  waiting: 0
  datasets: [scratch_b]
