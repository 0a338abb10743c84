"""Messages in the caller's terms: flags on the command line, argument names in `evaluate_file`.

The readers of files name flags, and the rest of the library names arguments. Each entry point rewords the other kind.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastmetrics.errors import InputError

FLAGS = {
    "nan_policy='omit'": "--drop-missing",
    "direction='higher'": "--direction higher",
    "direction='lower'": "--direction lower",
    "from_logits=True": "--from-logits",
    "from_logits": "--from-logits",
    "pos_label": "--positive",
    "sample_weight": "--weight",
    "max_bins": "--max-bins",
    "memory_limit": "--memory-limit",
    "evaluate_file": "--memory-limit",
    "y_true": "--label",
    "y_score": "--score",
}
ARGUMENTS = {
    "--drop-missing": "nan_policy='omit'",
    "--positive": "pos_label",
    "--weight": "weight",
    "sample_weight": "weight",
    "--label": "label",
    "--score": "score",
    "--max-bins": "max_bins",
    "--memory-limit": "memory_limit",
    "--encoding": "encoding=",
    "--sheet": "sheet=",
    "--no-header": "no_header=True",
    "--rest": "rest=True",
    "--levels": "levels",
    "--test-positive": "test_positive",
    "--test-negative": "test_negative",
    "--ignore": "ignore_index",
    "--from-logits": "from_logits=True",
}
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
WITHOUT_A_FLAG = re.compile(r" on_undefined='nan' or 'raise' changes this\.|, or None(?=\.$)")


def with_flags(message: str) -> str:
    return _reworded(WITHOUT_A_FLAG.sub("", message), FLAGS)


@contextmanager
def errors_with_arguments() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        message = _reworded(str(error), ARGUMENTS)
        error.args = (re.sub(r"\b(encoding|sheet|ignore_index|test_positive)=? (?=['\d-])", r"\1=", message),)
        raise


def _reworded(message: str, terms: Mapping[str, str]) -> str:
    """What is quoted or part of a path is the user's own text, and stays."""
    any_term = "|".join(map(re.escape, terms))
    whole_term = rf"(?<![\w./\\-])(?:{any_term})(?![\w/\\-]|\.\w)"
    message = re.sub(f"{whole_term}|{QUOTED}", lambda found: terms.get(found[0], found[0]), message)
    for term in terms.values():
        message = message.replace(f"{term} ({term})", term)  # the message gave both forms
    return message
