"""Where rows come from: files and data frames, read as named columns in chunks."""
