"""A result set against other models, or against limits."""
