"""What every gate gives: a verdict for reading, for JSON and for the exit status."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fastmetrics.cli.output import FailedGateError, Part
from fastmetrics.results.display import Section

MOST_NAMED = 10


class Check(NamedTuple):
    """One thing that a gate demands."""

    values: dict[str, Any]
    """For JSON."""
    row: tuple[Any, ...]
    """For the table."""
    failure: str | None
    """A sentence on why it fails, and by how much."""


class Gate(NamedTuple):
    """It passes if all its checks do."""

    title: str
    header: Sequence[str]
    n_keys: int
    settings: dict[str, Any]
    checks: Sequence[Check]

    @property
    def failures(self) -> list[str]:
        return [check.failure for check in self.checks if check.failure is not None]

    def part(self) -> Part:
        passed = not self.failures
        checks = [check.values | {"passed": check.failure is None, "reason": check.failure} for check in self.checks]
        failed_first = sorted(self.checks, key=lambda check: check.failure is None)  # a screen cuts a long table
        rows = [(*check.row, _verdict(check.failure is None)) for check in failed_first]
        section = Section(f"Gate {_verdict(passed)}: {self.title}", (*self.header, "verdict"), rows, self.n_keys)
        return Part({"gate": {"passed": passed, **self.settings, "checks": checks}}, [section])


def _verdict(passed: bool) -> str:
    return "passed" if passed else "FAILED"


def enforce(gates: Iterable[Gate]) -> None:
    """The last step of a command, once its results are out."""
    failures = [failure for gate in gates for failure in gate.failures]
    if len(failures) > MOST_NAMED:
        failures[MOST_NAMED:] = [f"{len(failures) - MOST_NAMED:,} more; --json has them all."]
    if failures:
        raise FailedGateError(*failures)
