"""Arrays and tensors in memory."""
