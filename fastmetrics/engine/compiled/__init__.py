"""The tuned engine: Numba kernels, and the steps that call them in place of those marked `taken_over`.

Such a step is documented where its plain form stands. Kernels check nothing, so their callers check lengths and values
first. Indices are unsigned, which spares the test for a negative index on every access.
"""
