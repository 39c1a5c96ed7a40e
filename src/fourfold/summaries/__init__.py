"""Rows reduced to small summaries. The hot loops; they know no metric."""
