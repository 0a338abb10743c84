"""An amount of memory as users write it."""

import re
from numbers import Real

from fastmetrics.errors import InputError


def read_bytes(value: int | str, name: str) -> int:
    """A number of bytes, or text such as "256MB" (powers of 1000) or "1.5 GiB" (powers of 1024)."""
    size: float = 0
    if isinstance(value, str) and (
        parts := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", value.strip().lower())
    ):
        size = float(parts[1]) * (1024 if parts[3] else 1000) ** " kmgt".index(parts[2] or " ")
    elif isinstance(value, Real):
        size = float(value)
    if not 1 <= size < 2**62:
        raise InputError(f"{name} is {value!r}; pass a number of bytes above 0, or text such as '256MB'.")
    return int(size)
