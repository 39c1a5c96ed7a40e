"""Rows collected a batch at a time, and the state files that hold them."""
