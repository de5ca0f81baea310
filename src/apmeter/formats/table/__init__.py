"""Tables with named columns: CSV, Parquet, JSON records and data frames."""
