"""Faults planted in the rules must not reach a result."""

import pytest
import sympy as sp

from symtrunc.derivation.integrals import LogIntegral, LogSum
from symtrunc.derivation.normaliser import (
    closed_form,
    kernels,
    log_total,
    named,
    named_incomplete,
    sums,
    total,
)
from symtrunc.errors import ConvergenceError
from symtrunc.symbolic.facts import Facts

x, a, b = sp.symbols("x a b", real=True)


def spoil(monkeypatch, module, name):
    rule = getattr(module, name)
    monkeypatch.setattr(module, name, lambda f: None if (v := rule(f)) is None else v + sp.Rational(1, 1000))


@pytest.mark.parametrize(
    ("rule", "exponent", "region"),
    [
        ("_gaussian", a * x + b * x**2, sp.true),
        ("_gamma", a * sp.log(x) + b * x, x > 0),
        ("_beta", a * sp.log(x) + b * sp.log(1 - x), (x > 0) & (x < 1)),
        ("_exponential", a * x, x > 3),
    ],
)
def test_a_wrong_formula_gives_way_to_the_integral(monkeypatch, rule, exponent, region):
    spoil(monkeypatch, kernels, rule)
    assert log_total(exponent, [x], region, set(), Facts())[0].has(LogIntegral)


def test_a_wrong_series_gives_way_to_the_sum(monkeypatch):
    spoil(monkeypatch, sums, "_complete")
    assert log_total(a * x - sp.loggamma(x + 1), [x], x >= 0, {x}, Facts())[0].has(LogSum)


def test_a_wrong_named_form_gives_way_to_the_integral(monkeypatch):
    node, domain = log_total(a * x - x**2, [x], x < b, set(), Facts())
    monkeypatch.setattr(named, "_RULES", [lambda f: named_incomplete._quadratic(f) + sp.Rational(1, 1000)])
    assert closed_form(node, Facts(domain)).has(sp.Integral)


@pytest.mark.parametrize("planted", [sp.true, a < -1])
def test_a_domain_that_is_too_wide_or_too_narrow_is_caught(monkeypatch, planted):
    monkeypatch.setattr(total, "convergence", lambda *_: (planted, True))
    with pytest.raises(ConvergenceError):
        log_total(a * x, [x], x > 0, set(), Facts())


@pytest.mark.parametrize(
    ("exponent", "region"),
    [
        (a * x - x**2 / 2, (x > 10**9) & (x < 10**9 + 5)),
        (a * x * 10**12 - x**2 * 10**12, sp.true),
        (-sp.exp(a) * sp.exp(x) + x, x > 100),
    ],
)
def test_extreme_scales_raise_no_false_alarm(exponent, region):
    assert log_total(exponent, [x], region, set(), Facts())[1] == sp.true
