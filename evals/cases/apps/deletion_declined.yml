# Model-written.
description: A declined deletion leaves the app as it was.
tags: [apps, declines]
start: [warehouse, planner]
steps:
  - say: Delete the app `ship`.
  - reply: {calls: [{name: delete_app, arguments: {name: ship}}]}
  - {decline: delete_app, reason: The night shift uses it.}
  - reply: {text: It stays.}
expect:
  waiting: 0
  reads: [{name: get_app, arguments: {name: ship}, gives: {enabled: true}}]
