"""Fills in the shared parameters of docstrings for the reference, which reads the source without running it."""

import re

import griffe

from fastmetrics.docstrings import filled_in

CHOICES = re.compile(r"(?m)^([\w, ]+ : )\{(.*?)\}")
"""Griffe would show the first as the default, also where there is none."""


class SharedParameters(griffe.Extension):
    def on_instance(self, *, obj, **others):
        if obj.docstring:
            obj.docstring.value = CHOICES.sub(r"\1one of \2", filled_in(obj.docstring.value))
