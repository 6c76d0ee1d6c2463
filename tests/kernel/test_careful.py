import math
from itertools import starmap

import mpmath
import numpy as np
import pytest
import sympy as sp

from symtrunc.derivation.implicit import Optimisation, Root, XLogY
from symtrunc.kernel.lower import Lowering
from symtrunc.targets.python import PythonPrinter
from symtrunc.targets.runtime import load
from tests.reference import rule_of

x, y = sp.symbols("x y", real=True)


def careful(expression):
    return load(rule_of("normal-mean").kernel.function("f", [x, y], [expression]))


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [
        (sp.log(x), 1e-3, 1e3),
        (sp.exp(x), -30, 30),
        (sp.sqrt(x) / (1 + x), 0.1, 9),
        (x ** sp.Rational(3, 4), 0.1, 9),
        (XLogY(x, x / 3), 0.1, 2),
        (sp.atan(x), -5, 5),
        (sp.atan2(x, x * x - 2), -3, 3),
        (sp.LambertW(x), -0.36, 20),
        (sp.LambertW(x, -1), -0.36, -1e-3),
        (sp.LambertW(sp.exp(x)), -5, 900),
        (sp.LambertW(-sp.exp(x), -1), -900, -1.1),
    ],
    ids=str,
)
def test_a_function_keeps_the_digits_that_a_double_rounds_away(function, low, high):
    remainder = careful(function - y)
    exact = sp.lambdify(x, function.replace(XLogY, lambda a, b: a * sp.log(b)), "mpmath")
    with mpmath.workdps(60):
        for point in np.random.default_rng(0).uniform(low, high, 20).tolist():
            value = exact(mpmath.mpf(point))
            assert abs(remainder(point, float(value)) - (value - float(value))) < 1e-28 * abs(value)


@pytest.mark.parametrize(
    ("expression", "point", "wanted"),
    [
        (sp.log(1 + x) - x, 1e-10, -0.5e-20 + 1e-30 / 3),
        (sp.exp(x) - 1, 1e-200, 1e-200),
        (sp.log(sp.exp(x) + 1), 1000.0, 1000.0),
        (sp.log(x + 1) - sp.log(x), 1e100, 1e-100),
        (XLogY(x, x), 0.0, 0.0),
        ((x + 1) * sp.log(x + 1) - XLogY(x, x), 1e100, 1 + math.log(1e100)),
        ((x + 1) * sp.log(x + 1) - XLogY(x, x), 0.0, 0.0),
        (sp.floor(x / sp.Rational(1, 3)), 1.0, 3.0),
    ],
    ids=str,
)
def test_stable_forms(expression, point, wanted):
    assert careful(expression)(point, 0) == pytest.approx(wanted, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "expression",
    [
        sp.log(sp.exp(y) - sp.exp(x)) - sp.log(sp.exp(x) + 1) - sp.log(sp.exp(y) + 1),
        sp.log(1 / (1 + sp.exp(-y)) - 1 / (1 + sp.exp(-x))),
        sp.log((sp.exp(y) - sp.exp(x)) / (y - x)),
        sp.log(sp.exp(x) + sp.exp(y) + 1),
        sp.log(sp.cosh(y)) + sp.log(sp.sinh(x) / x),
        sp.log(sp.exp(y) * (1 + y * y)),
    ],
    ids=str,
)
def test_a_log_of_exponentials_does_not_overflow(expression):
    exact = sp.lambdify([x, y], expression, "mpmath")
    for function in (careful(expression), load(Lowering().function("f", [x, y], [expression]))):
        for point in ((999, 1000), (-1000, -999), (-900, 800), (1, 1 + 2**-40), (-1e-9, 1e-9)):
            with mpmath.workdps(500):
                wanted = float(exact(*map(mpmath.mpf, point)))
            assert function(*point) == pytest.approx(wanted, rel=1e-14, abs=1e-15)


def test_a_failed_root_in_a_condition_gives_nan_and_not_another_case():
    u = sp.Dummy("u", real=True)
    root = Root(Optimisation(u * x - sp.exp(u), [u], [], [0], True), 0)
    cases = load(Lowering().function("f", [x], [sp.Piecewise((1, root <= 0), (2, True))]))
    assert (cases(0.5), cases(3.0)) == (1, 2)
    assert math.isnan(cases(math.nan))


def test_cases_that_exclude_each_other_share_a_log():
    kernel = rule_of("guarantee-time-mean").kernel
    source = PythonPrinter([kernel.first_try]).source().partition("def first_try")[2]
    assert source.count("log1p(") + source.count("log_ratio(") == 2  # one for each hypothesis
    points = np.random.default_rng(0).uniform([1, 0.1, -3], [9, 6, 6], (300, 3))
    found, wanted = (np.array([*starmap(load(f), points)]) for f in (kernel.first_try, kernel.log_lr))
    settled = (found[:, :1] == 1) & ~np.isnan(found[:, 1:])
    assert settled.sum() > 100
    np.testing.assert_allclose(found[:, 1:][settled], wanted[settled], rtol=1e-12)
