"""Results under rules in which the objects choose, as KITTI's do."""
