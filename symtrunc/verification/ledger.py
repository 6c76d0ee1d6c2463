"""Comparisons as they are made."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import mpmath

from symtrunc.verification.arithmetic import Number, Unverifiable
from symtrunc.verification.report import Check, Comparison

# Once a check has failed this often, costly second opinions on it tell nothing new.
_ENOUGH_FAILURES = 2


def distance(claimed: Number, expected: Number) -> float:
    """|claimed - expected| / (1 + |expected|); between values that are not both finite, 0 or inf."""
    if abs(claimed) < math.inf and abs(expected) < math.inf:
        return float(abs(claimed - expected) / (1 + abs(expected)))
    return 0.0 if claimed == expected or (claimed != claimed and expected != expected) else math.inf


def _text(value: Number) -> str:
    return str(value if isinstance(value, bool) else mpmath.nstr(mpmath.mpmathify(value), 17))


class Ledger:
    """Collects the checks, and counts events that the report's notes mention."""

    def __init__(self, names: Sequence[str]) -> None:
        self._comparisons: dict[str, list[Comparison]] = {name: [] for name in names}
        self._skipped: dict[str, list[str]] = {name: [] for name in names}
        self.counts: Counter[str] = Counter()

    def compare(
        self, name: str, claimed: Number, expected: Number, tolerance: float, where: str, evidence: str = ""
    ) -> None:
        error = distance(claimed, expected)
        self._comparisons[name].append(
            Comparison(_text(claimed), _text(expected), error, float(tolerance), where, evidence)
        )

    def skip(self, name: str, reason: str) -> None:
        self._skipped[name].append(reason)

    @contextmanager
    def attempting(self, *names: str) -> Iterator[None]:
        """Record that these checks lose a point if the reference cannot be computed."""
        try:
            yield
        except Unverifiable as reason:
            for name in names:
                self.skip(name, str(reason))

    def has_compared(self, name: str) -> bool:
        return bool(self._comparisons[name])

    def has_failed(self, name: str) -> bool:
        return sum(not comparison.ok for comparison in self._comparisons[name]) >= _ENOUGH_FAILURES

    def checks(self) -> tuple[Check, ...]:
        return tuple(
            Check(name, tuple(made), tuple(self._skipped[name])) for name, made in self._comparisons.items()
        )
