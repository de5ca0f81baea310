"""The `apmeter` command: one module a subcommand."""
