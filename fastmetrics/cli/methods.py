"""What `--method` means."""

from fastmetrics.errors import check_choice
from fastmetrics.inference.methods import METHODS


def check_method(method: str | None) -> None:
    """Before the file is read."""
    if method is not None:
        check_choice("--method", method, METHODS)
