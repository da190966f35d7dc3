# Model-written.
# On top of `shop`: orders -> paid_orders -> region_revenue -> top_region.
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - name: paid_orders
          sources: [{dataset: orders}]
          stages:
            - {name: paid, sql: "SELECT order_id, dt, region, amount FROM orders WHERE status = 'paid'"}
          destination: {dataset: paid_orders}
        - name: region_revenue
          description: Read by the sales dashboard.
          sources: [{dataset: paid_orders}]
          stages:
            - {name: totals, sql: "SELECT region, sum(amount) AS revenue FROM paid_orders GROUP BY region"}
          destination: {dataset: region_revenue}
          checks: [{type: not_null, columns: [revenue]}]
        - name: top_region
          sources: [{dataset: region_revenue}]
          stages:
            - {name: top, sql: "SELECT region, revenue FROM region_revenue ORDER BY revenue DESC LIMIT 1"}
          destination: {dataset: top_region}
