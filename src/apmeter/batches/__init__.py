"""Scoring batch by batch, for `Evaluator`."""
