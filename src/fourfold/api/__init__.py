"""What users call: it takes their arguments, and hands back numbers and reports."""
