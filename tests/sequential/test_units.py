"""A problem restated in other units of the data has the same log_lr."""

from functools import cache

import numpy as np
import pytest
import sympy as sp

import symtrunc as st

# The density, its parameters, their space, the support, and the hypotheses. u is the unit.
PROBLEMS = {
    "a heavy tail, where a rate of 1 looks like a plateau": (
        *("x^(-2)*exp(-r*x)", "r t", "r >= 0 and t > 0", "x >= t"),
        *("r <= 1/(10*u)", "r >= 1/u"),
    ),
    "moments that diverge on an edge": (
        *("x^(k - 1)*exp(-r*x)", "k r t", "r > 0 and t > 0", "x >= t"),
        *("r <= 1/u", "r >= 4/u"),
    ),
    "a curvature that overflows": ("exp(e*x^2)", "e t", "t > 0", "0 <= x <= t", "e <= -1/u^2", "e >= 0"),
    "fourth powers that underflow": (
        "exp(-(x - m)^2/(2*m^2))",
        "m",
        "m > 0",
        "x > -oo",
        "m <= u",
        "m >= 2*u",
    ),
    "an exponential of an exponential": (
        *("exp(k*x/u - r*exp(x/u))", "k r", "k > 0 and r > 0", "x > -oo"),
        *("k <= 1", "k >= 2"),
    ),
}
SAMPLES = [np.random.default_rng(1).gamma(2, 0.5, 12), np.array([1.25])]


@cache
def shape_of(name):
    density, parameters, space, support, H0, H1 = PROBLEMS[name]
    family = st.Family("x", density, parameters=parameters.split(), support=support, parameter_space=space)
    return st.derive(st.Problem(family, H0=H0, H1=H1, constants={"u": 1}, assume="u > 0"))


@pytest.mark.parametrize("octaves", [-332, -30, 332])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_unit_does_not_matter(name, octaves):
    plain, scaled = (shape_of(name).lambdify({"u": sp.Integer(2) ** power}) for power in (0, octaves))
    for sample in SAMPLES:
        wanted, data = plain.evaluate(sample), sample * 2.0**octaves
        assert len(sample) == 1 or max(wanted) > 0.1
        np.testing.assert_allclose(scaled.evaluate(data), wanted, rtol=1e-9)
        if len(sample) > 1:
            n, s, m = scaled.statistics(data)
            np.testing.assert_allclose(scaled.log_lr(n, [*map(float, s)], m), wanted, rtol=1e-9)
