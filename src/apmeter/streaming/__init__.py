"""Scoring in pieces: batch by batch for `Evaluator`, and shard by shard for data past one machine."""
