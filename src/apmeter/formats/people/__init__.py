"""The files of the face and pedestrian benchmarks."""
