# Model-written.
# Three versions of a price list. The third is a mistake: it has the prices in cents.
datasets:
  prices:
    csv: |
      sku,price
      bolt,1.20
      hinge,7.45
      latch,12.80
setup:
  - name: upload
    arguments:
      dataset: prices
      mode: overwrite
      csv: |
        sku,price
        bolt,1.35
        hinge,8.15
        latch,12.80
  - name: upload
    arguments:
      dataset: prices
      mode: overwrite
      csv: |
        sku,price
        bolt,135.00
        hinge,815.00
        latch,1280.00
