"""Results as text, JSON, Markdown, a page or a figure. Nothing here computes a statistic."""
