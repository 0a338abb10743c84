"""Rows that come in batches, or do not fit in memory."""
