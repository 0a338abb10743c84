"""An amount of memory as users write it."""

import re
from numbers import Real

from fastmetrics.errors import InputError, Option

AMOUNT = re.compile(r"(?P<number>\d+(?:\.\d+)?) *(?:(?P<prefix>[kmgt])(?P<binary>i?))?b?")
POWERS = {None: 0, "k": 1, "m": 2, "g": 3, "t": 4}


def read_bytes(value: int | str, name: str) -> int:
    """A number of bytes, or text such as "256MB" (powers of 1000) or "1.5 GiB" (powers of 1024)."""
    size: float = 0
    amount = AMOUNT.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if amount:
        base = 1024 if amount["binary"] else 1000
        size = float(amount["number"]) * base ** POWERS[amount["prefix"]]
    elif isinstance(value, Real) and not isinstance(value, bool):
        size = float(value)
    if not 1 <= size < 2**62:
        raise InputError(Option(name), f" is {value!r}; pass a number of bytes above 0, or text such as '256MB'.")
    return int(size)
