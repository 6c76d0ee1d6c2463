"""What `testability` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sympy import Expr, Symbol

from symtrunc.bayes.display import Tabular
from symtrunc.errors import ArgumentError, UnavailableError

type Outcome = Literal["H0", "H1"]


def size_above(bound: Any) -> int:
    """A sample size above the bound, by enough that no error bound rounds or prints as 1/2."""
    return int(bound * (1 + 1e-5)) + 1


@dataclass(frozen=True)
class Witness:
    """A point of H0 and a point of H1, in terms of `t`, whose laws come arbitrarily close as t grows."""

    t: Symbol
    H0: Mapping[Symbol, Expr]
    H1: Mapping[Symbol, Expr]


@dataclass(frozen=True, repr=False)
class Testability(Tabular):
    """Whether some test on d observations errs with a probability bounded below 1/2 on both hypotheses (§4).

    `testable` is True with a `criterion`, False with a `witness`, or None where neither was found. A True or
    a False is always proved. The constants are too where `proved`, and are numerical estimates otherwise:
    `epsilon` is the distance between the hypotheses' images, `covariance_bound` bounds the trace of the
    statistic's covariance, and `error_bound` the error of `decide` on `d` observations. A constant is None
    where the criterion has no use for it.
    """

    __test__ = False  # not a test case, whatever pytest makes of the name

    testable: bool | None
    reason: str
    criterion: str | None = None
    d: int | None = None
    epsilon: float | None = None
    covariance_bound: float | None = None
    error_bound: float | None = None
    proved: bool = False
    witness: Witness | None = None
    test: Callable[[Any], Outcome] | None = field(default=None, compare=False)

    def decide(self, data: Any) -> Outcome:
        """The hypothesis that the criterion's test accepts, on d observations or more."""
        if self.test is None or self.d is None:
            raise UnavailableError(f"There is no test to run. {self.reason}")
        if len(data) < self.d:
            raise ArgumentError(f"The test needs at least d = {self.d} observations, not {len(data)}.")
        return self.test(data)

    def _heading(self) -> str:
        answer = {True: "d-testable", False: "Not d-testable", None: "Undecided"}[self.testable]
        return f"{answer}. {self.reason}"

    def _rows(self) -> list[list[str]]:
        if not self.testable:
            return []
        named = {
            "ε": self.epsilon,
            "covariance bound": self.covariance_bound,
            "error bound": self.error_bound,
        }
        shown = {name: f"{value:.6g}" for name, value in named.items() if value is not None}
        status = "proved" if self.proved else "numerical estimates"
        return [
            ["criterion", "d", *shown, "constants"],
            [str(self.criterion), str(self.d), *shown.values(), status],
        ]
