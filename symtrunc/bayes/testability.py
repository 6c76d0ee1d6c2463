"""Whether two hypotheses are d-testable (§4, §5), which is what Theorem 2 asks of a problem."""

from contextlib import suppress

from symtrunc.bayes.canonical import Canonical
from symtrunc.bayes.compact import by_compactness
from symtrunc.bayes.moments import by_bounded_variance
from symtrunc.bayes.monotone import by_monotone_likelihood_ratio
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Testability
from symtrunc.bayes.witness import by_witness
from symtrunc.errors import ConvergenceError, DeclarationError, UnavailableError
from symtrunc.model.problem import Problem

_RULES = (by_monotone_likelihood_ratio, by_compactness, by_bounded_variance, by_witness)


def testability(problem: Problem) -> Testability:
    """Judge the hypotheses, within the prior's support and with the constants at their values."""
    try:
        canonical = Canonical(Setting.of(problem))
    except DeclarationError as error:
        return Testability(None, str(error))
    canonical.setting.normaliser  # noqa: B018 (a family that has no b is an error, not an open question)
    for rule in _RULES:
        with suppress(UnavailableError, ConvergenceError):
            if verdict := rule(canonical):
                return verdict
    return Testability(
        None,
        "No criterion was found to hold, and no points of the two whose laws come close. Criteria (a) and (b) "
        "need compact hypotheses: bound every parameter in prior_support, away from the parameter space's edge.",
    )
