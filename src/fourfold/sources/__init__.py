"""Where rows come from: files and data frames, each seen as a `Table`."""
