"""Criterion (c) of §5: hypotheses are d-testable if each piece of one is against each piece of the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from symtrunc.bayes.verdict import Outcome, Testability, size_above


@dataclass(frozen=True)
class _SomePieceWins:
    """Accepts H0 where one of its pieces is accepted against every piece of H1."""

    verdicts: Sequence[Sequence[Testability]]

    def __call__(self, data: Any) -> Outcome:
        return "H0" if any(all(each.decide(data) == "H0" for each in row) for row in self.verdicts) else "H1"


def by_union(verdicts: Sequence[Sequence[Testability]]) -> Testability:
    """Join the verdicts, all True, that have a row for each piece of H0 and a column for each piece of H1.

    A wrong decision needs a wrong one in the true piece's row or column, so the tests can share their data.
    The odds of an error fall at least as 1/n, whether their bound is Cantelli's, Chebyshev's or geometric.
    """
    every, count = [*row for row in verdicts], max(len(verdicts), len(verdicts[0]))
    bounds = [(each.d or 1, each.error_bound or 0) for each in every]
    odds = max(d * error / (1 - error) for d, error in bounds)
    d = max(size_above((2 * count - 1) * odds), *(d for d, _ in bounds))
    criteria = ", ".join(dict.fromkeys(str(verdict.criterion) for verdict in every))
    return Testability(
        True,
        f"Each of the {len(every)} pairs of a piece of H0 and a piece of H1 is d-testable ({criteria}), so "
        "Schwarz's criterion (c) holds.",
        f"{criteria}, with (c)",
        d,
        error_bound=count * odds / (odds + d),
        proved=all(verdict.proved for verdict in every),
        test=_SomePieceWins(verdicts),
    )
