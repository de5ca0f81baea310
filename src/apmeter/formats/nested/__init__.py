"""JSON of any nesting, and nested Parquet: flattened into a table, and read as one."""
