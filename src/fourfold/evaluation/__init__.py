"""Whole jobs: a report, a comparison, a check. What comes out is plain data."""
