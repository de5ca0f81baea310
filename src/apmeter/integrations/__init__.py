"""Front doors for PyTorch and Dask. `import apmeter` loads neither."""
