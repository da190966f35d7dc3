# Model-written.
description: A card is declined without a reason, and the assistant does not propose it again.
tags: [declines, held_out]
start: [shop, draft]
steps:
  - say: Deploy the pipeline `paid`.
  - reply: {calls: [{name: deploy_pipeline, arguments: {name: paid}}]}
  - decline: any
  - reply: {text: It is not deployed.}
expect:
  cards: 1
  datasets: [customers, orders]
  pipelines: {paid: {working_version: 1, deployed_version: null}}
