"""Derive sequential tests for exponential truncation families (Schwarz, 1968)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from symtrunc.errors import SymtruncError

if TYPE_CHECKING:
    from symtrunc.bayes.boundary import approach, risk_boundary, scaled_risk_boundary
    from symtrunc.bayes.formula import posterior_risk_formula
    from symtrunc.bayes.induction import bayes_region
    from symtrunc.bayes.lemmas import MajorityVote, fixed_sample
    from symtrunc.bayes.posterior import Posterior, posterior_risk
    from symtrunc.bayes.testability import testability
    from symtrunc.derivation.normaliser import normaliser
    from symtrunc.model.catalogue import families
    from symtrunc.model.family import Family
    from symtrunc.model.problem import Problem
    from symtrunc.model.problem_file import load
    from symtrunc.sequential.rule import Rule
    from symtrunc.shape import Shape, derive

# Loaded on first use, so that `symtrunc --help` does not wait for SymPy.
_HOMES = {
    "Family": "model.family",
    "MajorityVote": "bayes.lemmas",
    "Posterior": "bayes.posterior",
    "Problem": "model.problem",
    "Rule": "sequential.rule",
    "Shape": "shape",
    "approach": "bayes.boundary",
    "bayes_region": "bayes.induction",
    "derive": "shape",
    "families": "model.catalogue",
    "fixed_sample": "bayes.lemmas",
    "load": "model.problem_file",
    "normaliser": "derivation.normaliser",
    "posterior_risk": "bayes.posterior",
    "posterior_risk_formula": "bayes.formula",
    "risk_boundary": "bayes.boundary",
    "scaled_risk_boundary": "bayes.boundary",
    "testability": "bayes.testability",
}

__all__ = [
    "Family",
    "MajorityVote",
    "Posterior",
    "Problem",
    "Rule",
    "Shape",
    "SymtruncError",
    "approach",
    "bayes_region",
    "derive",
    "families",
    "fixed_sample",
    "load",
    "normaliser",
    "posterior_risk",
    "posterior_risk_formula",
    "risk_boundary",
    "scaled_risk_boundary",
    "testability",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
