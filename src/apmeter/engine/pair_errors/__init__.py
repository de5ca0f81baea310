"""How far off the true positives are, in place, size, heading, velocity and state."""
