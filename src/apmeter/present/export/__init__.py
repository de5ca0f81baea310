"""Tables for other programs: Markdown, LaTeX, CSV, Parquet and pandas."""
