# Model-written.
# Order lines for the Pallet Planner, in centimetres where it wants millimetres.
datasets:
  order_lines:
    csv: |
      order_id,item,cases,length_cm,width_cm,height_cm
      A-17,soap,6,40,30,25
      A-17,paper,4,60,40,30
      B-02,soap,9,40,30,25
