"""The compiled reader of JSON records."""
