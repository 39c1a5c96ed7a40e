"""Subgroup discovery: searching half of the rows for where a model is weak, and testing that on the other half."""
