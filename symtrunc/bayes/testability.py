"""Whether two hypotheses are d-testable (§4, §5), which is what Theorem 2 asks of a problem."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from mpmath.libmp import NoConvergence
from sympy import PoleError
from sympy.polys.polyerrors import BasePolynomialError

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.compact import by_compactness
from symtrunc.bayes.criteria.endpoint import by_endpoint
from symtrunc.bayes.criteria.estimate import by_estimate
from symtrunc.bayes.criteria.monotone import by_monotone_likelihood_ratio
from symtrunc.bayes.criteria.sets import Piece, hypothesis_pieces
from symtrunc.bayes.criteria.unions import by_union
from symtrunc.bayes.criteria.witness import by_witness
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Testability
from symtrunc.errors import DeclarationError, HypothesisError, SymtruncError
from symtrunc.model.problem import Problem

_MAX_PAIRS = 8
# How SymPy says that it cannot solve, expand or order something. A rule that meets one has proved nothing.
_CANNOT = (
    SymtruncError,
    NotImplementedError,
    BasePolynomialError,
    PoleError,
    NoConvergence,
    RecursionError,
    ArithmeticError,
    TypeError,
    ValueError,
)
_UNDECIDED = (
    "No criterion was found to hold, and no points of the two whose laws come close. Criteria (a) and (b) "
    "need compact hypotheses: bound every parameter in prior_support, away from the parameter space's edge."
)


def _first(rules: Iterable[Callable[..., Testability | None]], *arguments: Any) -> Testability | None:
    for rule in rules:
        with suppress(*_CANNOT):
            if verdict := rule(*arguments):
                return verdict
    return None


def _by_pieces(canonical: Canonical, hypotheses: Sequence[Sequence[Piece]]) -> Testability | None:
    """One pair of pieces that is not testable settles it, and so do all pairs if they are."""
    verdicts, width = [], len(hypotheses[1])
    for pair in islice(product(*hypotheses), _MAX_PAIRS):
        if verdict := _first((by_witness, by_endpoint, by_estimate), canonical, pair):
            if not verdict.testable:
                return verdict
            verdicts.append(verdict)
    if len(verdicts) < len(hypotheses[0]) * width:
        return None
    rows = [verdicts[start : start + width] for start in range(0, len(verdicts), width)]
    return by_union(rows) if verdicts[1:] else verdicts[0]


def testability(problem: Problem) -> Testability:
    """Judge the hypotheses, within the prior's support and with the constants at their values."""
    try:
        setting = Setting.of(problem)
    except DeclarationError as error:
        return Testability(None, str(error))
    hypotheses = hypothesis_pieces(setting)
    for index, pieces in enumerate(hypotheses):
        if not pieces:
            raise HypothesisError(f"H{index} has no point in the prior's support, {setting.support}.")
    rules = (by_monotone_likelihood_ratio, by_compactness, _by_pieces)
    return _first(rules, Canonical(setting), hypotheses) or Testability(None, _UNDECIDED)
