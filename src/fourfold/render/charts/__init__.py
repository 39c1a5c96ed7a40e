"""Charts as plain data. The page and the Matplotlib figures both draw these."""
