"""Python objects that Arrow's threads hold, and let go of a moment after a read has returned.

Letting go takes the GIL, and a thread that asks for it while Python shuts down aborts the process. So Python waits.
"""

import atexit
import time
import weakref
from typing import Any, TypeVar

Lent = TypeVar("Lent")
LONGEST_WAIT = 0.5  # seconds; a reader that was left open never lets go
PAUSE = 0.001

_loans: list[weakref.ref[Any]] = []


def lent(thing: Lent) -> Lent:
    """The same object, noted as one that only Arrow will hold."""
    _loans[:] = [*_open_loans(), weakref.ref(thing)]
    return thing


def _open_loans() -> list[weakref.ref[Any]]:
    return [loan for loan in _loans if loan() is not None]


@atexit.register
def _wait_for_returns() -> None:
    deadline = time.monotonic() + LONGEST_WAIT
    while _open_loans() and time.monotonic() < deadline:
        time.sleep(PAUSE)
