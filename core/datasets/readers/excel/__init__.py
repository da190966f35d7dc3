"""Reading workbooks: xlsx, xlsm, xlsb, xls and ods."""
