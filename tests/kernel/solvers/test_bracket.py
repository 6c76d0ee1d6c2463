import math
from functools import cache

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.derivation.implicit import Crossing, Optimisation, Peak
from tests.kernel.solvers.solving import a, b, evaluator, x, y

oo = sp.oo


@cache
def logarithm():
    return evaluator([Crossing(a - sp.log(x), x, 0, oo, b)], [a, b])


@given(st.floats(-200, 200), st.floats(-100, 100))
def test_a_root_at_any_scale(level, start):
    assert logarithm()(level, math.exp(start)) == pytest.approx(math.exp(level), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("expression", "lower", "upper", "expected"),
    [
        (x - 1 - sp.log(x) - sp.S.Half, 0, 1, 0.3017095627),
        (x - 1 - sp.log(x) - sp.S.Half, 1, oo, 2.3576766739),
        (sp.Piecewise((oo, x < -5), (-1, True)), -oo, oo, -5),
        (sp.Piecewise((1, x > 0), (-oo, True)), -oo, oo, 0),
        (sp.log(x - 10), -oo, oo, 11),
        ((sp.exp(x) - 1) / x - (1 - sp.exp(-2)) / 2, -9, 9, -2),
        ((x - 3) ** 9, -oo, oo, 3),
        (x - 4, 4, 4, 4),
        (sp.exp(-x) + 1, -oo, oo, math.nan),
        (x - 4, 0, 3, math.nan),
        (x, 1, -1, math.nan),
    ],
)
def test_jumps_gaps_and_missing_roots(expression, lower, upper, expected):
    found = evaluator([Crossing(expression, x, lower, upper, 1)])()
    assert found == pytest.approx(expected, abs=1e-10, nan_ok=True)


def test_an_equation_that_holds_a_peak_at_any_precision():
    conjugate = Peak(Optimisation(x * y - sp.exp(y), [y], [], [0], True))  # x·log x - x
    root = evaluator([Crossing(conjugate, x, 1, oo, 2)], dps=60)()
    with mpmath.workdps(60):
        assert abs(root - mpmath.e) < 1e-57
