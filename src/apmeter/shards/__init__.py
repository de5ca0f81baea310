"""Scoring shard by shard, for data past one process's memory."""
