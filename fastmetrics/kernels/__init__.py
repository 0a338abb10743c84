"""Compiled loops: arrays in, arrays out. Callers check lengths and values first, since kernels check nothing.

Indices are unsigned, which spares the test for a negative index on every access.
"""
