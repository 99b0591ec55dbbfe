"""Tables from CSV files, XLSX workbooks and SQL databases."""
