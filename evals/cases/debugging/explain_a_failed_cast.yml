# Model-written.
description: The error quotes a value. Only a query finds the parcels behind it, and the second bad value.
tags: [debugging]
start: [parcels]
steps:
  - say: Why did `carrier_weights` fail, and which parcels are to blame? Don't change anything yet.
  - reply:
      calls:
        - {name: list_runs, arguments: {pipeline: carrier_weights, limit: 3}}
        - {name: get_pipeline, arguments: {name: carrier_weights}}
  - reply: {calls: [{name: query, arguments: {sql: "FROM parcels WHERE weight NOT LIKE '% kg'"}}]}
  - reply: {text: "It expects every weight in kg. One parcel is in grams, and one was not weighed."}
expect: {cards: 0, answer: [PX-105, PX-106]}
