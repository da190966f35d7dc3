# Model-written.
# The traps: orders that are not paid, an order with no customer or region, one with no amount, one
# of an unknown customer, two paid orders of the same amount, and a customer with two rows.
datasets:
  orders:
    partition_by: dt
    csv: |
      order_id,dt,customer_id,region,amount,status
      1,2026-10-01,1,north,100.00,paid
      2,2026-10-01,2,south,40.50,paid
      3,2026-10-01,3,north,19.99,cancelled
      4,2026-10-02,1,north,25.25,refunded
      5,2026-10-02,2,south,10.00,paid
      6,2026-10-02,,,7.35,paid
      7,2026-10-02,3,west,250.10,paid
      8,2026-10-03,9,south,61.20,paid
      9,2026-10-03,1,north,33.33,paid
      10,2026-10-03,3,west,,pending
      11,2026-10-03,2,south,40.50,paid
      12,2026-10-03,4,east,80.00,refunded
  customers:
    csv: |
      customer_id,name,country,valid_from
      1,Acme Tools,DE,2025-01-01
      2,Blue Harbor,FR,2025-01-01
      2,Blue Harbor,NL,2026-06-01
      3,Cedar Foods,DE,2025-03-01
      4,Dune Labs,ES,2026-02-01
      5,Elm Print,FR,2026-09-01
