"""Intervals, resampling and tests. docs/methods.md gives the formulas and the evidence for them."""
