"""The files of driving benchmarks."""
