import pytest
import sympy as sp

from symtrunc.verification.arithmetic import Float64, Multiprecision

x = sp.Symbol("x", real=True)


@pytest.mark.parametrize("arithmetic", [Float64(), Multiprecision(30)], ids=["float64", "mpmath"])
@pytest.mark.parametrize(("at", "expected"), [(-2, 7), (0, 8), (1, 8), (3, 7)])
def test_a_piecewise_inside_a_condition(arithmetic, at, expected):
    size = sp.Piecewise((x, x > 0), (-x, True))
    function = arithmetic.compile(sp.Piecewise((7, size > 1), (8, True)), [x])
    assert arithmetic.number(function([arithmetic.number(at)])) == expected


def test_a_vast_power_is_0_or_infinite():
    arithmetic = Multiprecision(30)
    power, vast = arithmetic.functions["Pow"], arithmetic.number(10) ** 10**6
    assert [power(arithmetic.number(base), vast) for base in (0.5, 1, 2)] == [0, 1, float("inf")]
