"""What every package may use: array types, threads, progress, whole-file writes and phrases."""
