"""A result for a paper: tables with the counts behind each share, and a methods paragraph."""
