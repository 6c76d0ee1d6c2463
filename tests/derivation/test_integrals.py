import pickle

import mpmath
import pytest
import sympy as sp
from sympy import Rational, exp, log, loggamma, oo, pi, sqrt

from symtrunc.derivation.integrals import LogIntegral, LogSum, Moment, OverRange
from symtrunc.errors import ConvergenceError

x = sp.Dummy("x", real=True)
a, b = sp.symbols("a b", real=True)


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (LogIntegral(x - x**2, x, -oo, oo), log(pi) / 2 + Rational(1, 4)),
        (LogIntegral(-(10**12) * (x - 1000) ** 2, x, -oo, oo), log(pi / 10**12) / 2),
        (LogIntegral(-(10**60) * x, x, 0, oo), -60 * log(10)),
        (LogIntegral(-x / 10**60, x, 0, oo), 60 * log(10)),
        (LogIntegral(500 * x**2, x, -1, 1), log(sqrt(pi / 500) * sp.erfi(sqrt(500)))),
        (LogIntegral(-log(x) / 2, x, 0, 4), log(4)),
        (LogIntegral(-log(1 + x**2), x, -oo, oo), log(pi)),
        (LogIntegral(-abs(x - 3), x, 0, oo), log(2 - exp(-3))),
        (LogIntegral(sp.S.One, x, 2, 5), 1 + log(3)),
        (
            LogIntegral(log(exp(-(10**6) * (x - 9) ** 2) + exp(-(10**6) * (x - 10) ** 2)), x, 0, oo),
            log(sqrt(pi) / 500),
        ),
        (LogSum(x * log(300) - loggamma(x + 1), x, 0, oo), sp.Integer(300)),
        (LogSum(-2 * log(x), x, 1, oo), log(pi**2 / 6)),
        (LogSum(-log(x) * 1001 / 1000, x, 1, oo), log(sp.zeta(Rational(1001, 1000)))),
        (LogSum(log(x), x, Rational(1, 2), 10**6), log(500000500000)),
        (LogSum(log(x) / 2, x, 1, 2000), log(sp.Add(*(sqrt(k).evalf(40) for k in range(1, 2001))))),
        (LogSum(x**2, x, 3, 3), sp.Integer(9)),
    ],
)
def test_evalf(total, expected):
    assert abs(total.evalf(20) / expected.evalf(40) - 1) < 1e-19


@pytest.mark.parametrize("kind", [LogIntegral, LogSum])
def test_an_empty_range_has_no_mass(kind):
    assert kind(x, x, 3, 2).evalf() == -oo


@pytest.mark.parametrize(
    "total",
    [
        LogIntegral(x, x, 0, oo),
        LogIntegral(sp.S.Zero, x, 0, oo),
        LogIntegral(-log(x), x, 0, 1),
        LogIntegral(-log(x), x, 1, oo),
        LogSum(-log(x), x, 1, oo),
    ],
)
def test_evalf_gives_no_number_for_a_divergent_total(total):
    with pytest.raises(ConvergenceError):
        total.evalf()


@pytest.mark.parametrize("symbols", [(a,), (b,), (a, a), (a, b), (b, b), (a, a, a)])
def test_derivatives_with_moving_limits(symbols):
    total = LogIntegral(a * b * x, x, -b, a + 2)
    closed = log((exp(a * b * (a + 2)) - exp(-a * b**2)) / (a * b))
    point = {a: Rational(1, 3), b: Rational(3, 2)}
    found = total.diff(*symbols, simplify=False).subs(point)
    found = found.xreplace({node: node.evalf() for node in found.atoms(OverRange)})
    assert float(found) == pytest.approx(float(closed.diff(*symbols).subs(point)), rel=1e-11)


def test_derivatives_of_a_sum_are_cumulants():
    total = LogSum(a * x - loggamma(x + 1), x, 0, oo)
    for order in 1, 2:
        assert float(total.diff(a, order).subs(a, 1)) == pytest.approx(float(sp.E), rel=1e-14)


def test_subs_neither_touches_nor_captures_the_variable():
    total = LogIntegral(a * x, x, 0, b)
    for node in total, total.diff(a), total.diff(b):
        assert node.free_symbols == {a, b}
        assert node.subs(x, 7) == node
        assert float(node.subs(a, x).subs({x: 2, b: 1})) == float(node.subs({a: 2, b: 1}))


def test_a_constant_integrand_is_written_out():
    assert LogIntegral(a, x, 1, b).written_out() == a + log(b - 1)
    assert LogSum(a, x, 1, b).written_out() == a + log(b)
    assert LogSum(a * x, x, 1, b).written_out() == LogSum(a * x, x, 1, b)


def test_constants_come_out_of_moments():
    total = LogIntegral(a * x, x, 0, 1)
    assert Moment(total, b) == b
    assert Moment(total, b, x) == 0
    assert Moment(total, b * x, 2 * x**2) == 2 * b * Moment(total, x**2, x)
    assert pickle.loads(pickle.dumps(total.diff(a, 2))) == total.diff(a, 2)


def test_evalf_leaves_the_global_precision_alone():
    before = mpmath.mp.prec
    LogIntegral(-(x**2), x, 0, 1).evalf(40)
    assert mpmath.mp.prec == before
