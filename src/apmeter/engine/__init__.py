"""Overlap by geometry, one matcher, ranking and one integrator."""
