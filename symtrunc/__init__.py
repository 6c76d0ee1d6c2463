"""Derive sequential tests for exponential truncation families (Schwarz, 1968)."""

# Lazy, so that `symtrunc --help` does not wait for SymPy.
lazy from importlib.metadata import version

from symtrunc.errors import SymtruncError
lazy from symtrunc.bayes.boundary import approach, risk_boundary, scaled_risk_boundary
lazy from symtrunc.bayes.formula import posterior_risk_formula
lazy from symtrunc.bayes.induction import bayes_region
lazy from symtrunc.bayes.lemmas import MajorityVote, fixed_sample
lazy from symtrunc.bayes.posterior import Posterior, posterior_risk
lazy from symtrunc.bayes.testability import testability
lazy from symtrunc.derivation.normaliser import normaliser
lazy from symtrunc.model.catalogue import families
lazy from symtrunc.model.family import Family
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.model.problem_file import load
lazy from symtrunc.sequential.rule import Rule
lazy from symtrunc.shape import Shape, derive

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


def __getattr__(name: str) -> str:
    if name == "__version__":
        return version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
