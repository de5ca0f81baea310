"""apmeter beside its peers, on generated workloads. Run `python -m benchmarks --help`."""
