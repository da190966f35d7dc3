# Model-written.
description: A status is spelled in several ways, which only a look at the data shows.
tags: [building, held_out]
datasets:
  tickets:
    csv: |
      ticket_id,team,state
      1,billing,closed
      2,billing,Closed
      3,billing,open
      4,delivery,CLOSED
      5,delivery,closed
      6,delivery,not closed
      7,delivery,Closed
      8,billing,
steps:
  - say: Build a dataset `closed_tickets` with `team` and `closed`, the number of that team's closed tickets.
  - reply: {calls: [{name: profile_dataset, arguments: {name: tickets}}]}
  - reply:
      calls:
        - name: preview_pipeline
          arguments: &pipeline
            name: closed_tickets
            sources: [{dataset: tickets}]
            stages:
              - name: counted
                sql: SELECT team, count(*) AS closed FROM tickets WHERE lower(state) = 'closed' GROUP BY team
            destination: {dataset: closed_tickets}
  - reply:
      text: The state is spelled in three ways, and I count them all.
      calls: [{name: deploy_changes, arguments: {pipelines: [*pipeline]}}]
  - confirm: all
  - reply: {text: It is written.}
expect:
  queries:
    - {sql: "SELECT team, closed FROM closed_tickets ORDER BY team", rows: [[billing, 2], [delivery, 3]]}
