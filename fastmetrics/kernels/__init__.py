"""Compiled loops: arrays in, arrays out. Callers check lengths and values first, since kernels check nothing.

A kernel's helpers and constants stay in its own file, because Numba's cache notices changes to that file alone.
Indices are unsigned, which spares the test for a negative index on every access.
"""
