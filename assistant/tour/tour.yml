# Model-written. Only the replies are recorded: every query, card and run happens for real.
- say: Which product categories bring in the most revenue?
  replies:
    - text: Revenue is in `orders` and the category is in `products`, so I will join them.
      calls:
        - name: query
          arguments:
            sql: |-
              SELECT p.category, count(*) AS orders, sum(o.amount) AS revenue
              FROM orders o JOIN products p USING (product_id)
              GROUP BY ALL
              ORDER BY revenue DESC
    - text: >-
        There they are, largest first. A query changes nothing, so it needed no confirmation.
        Anything that would change your workspace does, as you will see next.

- say: Keep a table of daily revenue by category, up to date as orders arrive.
  replies:
    - text: I will try a draft first. A preview stores nothing.
      calls:
        - name: preview_pipeline
          arguments:
            <<: &pipeline
              name: daily_revenue
              description: Revenue for each day and product category.
              sources: [{dataset: orders}, {dataset: products}]
              stages:
                - name: sales
                  sql: |-
                    SELECT o.dt, p.category, o.amount
                    FROM orders o
                    JOIN products p USING (product_id)
                - &daily
                  name: daily
                  sql: |-
                    SELECT dt, category, count(*) AS orders, sum(amount) AS revenue
                    FROM sales
                    GROUP BY ALL
                    ORDER BY dt, category
              destination: {dataset: daily_revenue}
              checks: [{type: unique, columns: [dt, category]}]
            limit: 5
    - text: >-
        The draft works. I cannot save it myself: I can only put it on a card.
        **Press Confirm** to save it.
      calls:
        - {name: create_pipeline, arguments: *pipeline}
    - text: >-
        It is saved, and has written nothing yet. The engine dry-runs a deploy, so this card shows
        what will really be written.
      calls:
        - {name: deploy_pipeline, arguments: {name: daily_revenue}}
    - calls:
        - name: query
          arguments:
            sql: SELECT count(DISTINCT dt) AS days, sum(revenue) AS revenue FROM daily_revenue
    - text: >-
        The dataset `daily_revenue` is there. Each write to `orders` or `products` will now
        refresh it.

- say: Refunded orders should not count as revenue.
  replies:
    - text: That takes one more line in the first stage.
      calls:
        - name: update_pipeline
          arguments:
            <<: *pipeline
            stages:
              - name: sales
                sql: |-
                  SELECT o.dt, p.category, o.amount
                  FROM orders o
                  JOIN products p USING (product_id)
                  WHERE o.status <> 'refunded'
              - *daily
    - text: >-
        This card counts the rows that will change in the live dataset. If anyone edited the
        pipeline before you confirmed, the card would be refused as stale.
      calls:
        - {name: deploy_pipeline, arguments: {name: daily_revenue}}
    - calls:
        - name: query
          arguments:
            sql: SELECT count(DISTINCT dt) AS days, sum(revenue) AS revenue FROM daily_revenue
    - text: |-
        Refunds are out, and the total has gone down. **That is the end of the tour.** From here:

        - Attach a CSV file of your own, and try `/sql`, `/create` and `/deploy`. They need no model.
        - Choose a model under **Model**, and ask in your own words in a new conversation.
