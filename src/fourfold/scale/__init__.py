"""Rows that no one process holds: in parts on disk, or on the workers of a Dask cluster."""
