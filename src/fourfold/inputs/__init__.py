"""Arrays and frames to checked rows. The only layer that checks what users pass."""
