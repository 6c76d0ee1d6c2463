"""Criterion (c) of §5: hypotheses are d-testable if each piece of one is against each piece of the other."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from symtrunc.bayes.lemmas import MajorityVote
from symtrunc.bayes.verdict import Outcome, Testability


@dataclass(frozen=True)
class _SomePieceWins:
    """Accepts H0 where one of its pieces wins the vote against every piece of H1."""

    votes: Sequence[Sequence[tuple[MajorityVote, Testability]]]

    def __call__(self, data: Any) -> Outcome:
        wins = (all(vote.decide(each.decide, data) == "H0" for vote, each in row) for row in self.votes)
        return "H0" if any(wins) else "H1"


def _vote(verdict: Testability, most: float) -> MajorityVote:
    """The smallest vote of Lemma 1 that errs with a probability below `most`."""
    assert verdict.d is not None and verdict.error_bound is not None
    d, alpha = verdict.d, verdict.error_bound
    k = 1 + bisect_left(range(1, 2**60), True, key=lambda k: MajorityVote(d, alpha, k).error < most)
    return MajorityVote(d, alpha, k)


def by_union(verdicts: Sequence[Sequence[Testability]]) -> Testability:
    """Join the verdicts, all True, that have a row for each piece of H0 and a column for each piece of H1.

    A wrong decision needs a wrong vote in the true piece's row or column, so the votes can share their data.
    """
    count = max(len(verdicts), len(verdicts[0]))
    votes = [[(_vote(verdict, 0.499 / count), verdict) for verdict in row] for row in verdicts]
    every = [entry for row in votes for entry in row]
    criteria = ", ".join(dict.fromkeys(str(verdict.criterion) for _, verdict in every))
    return Testability(
        True,
        f"H0 has {len(verdicts)} piece(s) and H1 has {len(verdicts[0])}. Each pair is d-testable ({criteria}), "
        "so Schwarz's criterion (c) holds.",
        f"{criteria}, with (c)",
        max(vote.size for vote, _ in every),
        error_bound=count * max(vote.error for vote, _ in every),
        proved=all(verdict.proved for _, verdict in every),
        test=_SomePieceWins(votes),
    )
