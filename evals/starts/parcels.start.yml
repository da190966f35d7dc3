# Model-written.
# A pipeline that worked, until an upload brought a weight in grams and one that is not known.
datasets:
  parcels:
    csv: |
      parcel,carrier,weight
      PX-101,road,2.5 kg
      PX-102,air,0.75 kg
      PX-103,road,11 kg
setup:
  - name: deploy_changes
    arguments:
      pipelines:
        - name: carrier_weights
          sources: [{dataset: parcels}]
          stages:
            - name: totals
              sql: >-
                SELECT carrier, sum(replace(weight, ' kg', '')::DECIMAL(12, 3)) AS weight_kg
                FROM parcels GROUP BY carrier
          destination: {dataset: carrier_weights}
  - name: upload
    arguments:
      dataset: parcels
      mode: append
      csv: |
        parcel,carrier,weight
        PX-104,air,1.25 kg
        PX-105,air,450 g
        PX-106,road,not weighed
