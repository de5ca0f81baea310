"""Matching in which the objects choose, and the precision that is read off it, as KITTI has them."""
