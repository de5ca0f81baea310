"""`apmeter run` puts this folder on PYTHONPATH, so that every Python below it runs `sitecustomize`."""
