"""Formulas over summaries, each beside its name, range and direction."""
