"""Variances, intervals and tests."""
