"""Fills in the shared parameters of docstrings for the reference, which reads the source without running it."""

import griffe

from fastmetrics.docstrings import filled_in


class SharedParameters(griffe.Extension):
    def on_instance(self, *, obj, **others):
        if obj.docstring:
            obj.docstring.value = filled_in(obj.docstring.value)
