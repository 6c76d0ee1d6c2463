"""The reference problems, whose answers were computed apart from this package."""

import math

import pytest
import sympy as sp

import symtrunc as st
from symtrunc import errors
from tests.reference import ANSWERS, REFUSED, SOLVABLE, problem_of, rule_of, shape_of

METHODS = ["closed-form", "implicit", "numeric"]
CLOSED = [name for name in SOLVABLE if ANSWERS[name]["method"] == "closed-form"]


def assert_matches(values, sample, method):
    for value, expected in zip(map(float, values), map(float, sample["log_lr"]), strict=True):
        allowed = 1e-8 * (1 + expected)
        if method == "closed-form":
            allowed = min(1e-10 * (1 + expected), 1e-6 * expected + 1e-24)
        assert value >= 0, sample["note"]
        assert value == expected if math.isinf(expected) else abs(value - expected) <= allowed, sample["note"]


def exact_statistics(shape, data):
    family, constants = shape.problem.family, shape.problem.constants
    rows = [row if isinstance(row, list) else [row] for row in data]
    points = [dict(zip(family.observation, map(sp.Rational, row), strict=True)) for row in rows]

    def column(statistic):
        values = (statistic.xreplace({**constants, **point}) for point in points)
        return [value if value.is_Rational else value.evalf(80) for value in map(sp.sympify, values)]

    n, s, m = shape.arguments
    means = {mean: sum(column(Y)) / len(rows) for mean, Y in zip(s, family.Y.values(), strict=True)}
    maxima = {top: max(column(T)) for top, T in zip(m, family.T.values(), strict=True)}
    return {n: len(rows), **constants, **means, **maxima}


@pytest.mark.parametrize("name", SOLVABLE)
def test_values_match_by_the_most_explicit_method(name):
    method = ANSWERS[name]["method"]
    assert METHODS.index(shape_of(name).method) <= METHODS.index(method)
    for sample in ANSWERS[name]["samples"]:
        assert_matches(rule_of(name).evaluate(sample["data"]), sample, method)


@pytest.mark.parametrize("name", CLOSED)
def test_formulas_match_in_plain_sympy(name):
    shape = shape_of(name)
    assert not sp.Tuple(*shape.log_lr).has(sp.Integral, sp.Sum, sp.Limit)
    for sample in [each for each in ANSWERS[name]["samples"] if not each.get("hard")][::2]:
        at = exact_statistics(shape, sample["data"])
        assert_matches([sp.N(each.subs(at), 40, chop=1e-35) for each in shape.log_lr], sample, "closed-form")


REFUSALS = {
    "refuse-binomial-size": (errors.NotInClassError, "factor"),
    "refuse-cauchy-location": (errors.NotInClassError, "factor"),
    "refuse-empty-hypothesis": (errors.HypothesisError, "H0 is empty"),
    "refuse-not-normalisable": (errors.DeclarationError, "cannot be normalised"),
    "refuse-overlapping-hypotheses": (errors.HypothesisError, "overlap"),
    "refuse-shifted-gamma": (errors.NotInClassError, "factor"),
    "refuse-triangular": (errors.NotInClassError, "factor"),
    "refuse-undeclared-name": (errors.DeclarationError, "mu_1"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(name):
    kind, words = REFUSALS[name]
    with pytest.raises(kind, match=words):
        st.derive(problem_of(name))
