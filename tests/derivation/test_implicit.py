import pickle

import pytest
import sympy as sp

import symtrunc.sequential.evalf  # noqa: F401
from symtrunc.derivation.implicit import Crossing, Optimisation, Peak, Root, XLogY

x, y, s, t = sp.symbols("x y s t", real=True)
RATE = Optimisation(sp.log(x) - s * x, [x], [x >= 0, x <= t], [t / 2], True)
CUBE_ROOT = Crossing(x**3 - s, x, 0, sp.oo, t)


def test_evalf_gives_the_digits_asked_for():
    at = {s: 3, t: 1}
    for value, exact in [
        (Root(RATE, 0), sp.Rational(1, 3)),
        (2 * Peak(RATE) + 1, -2 * sp.log(3) - 1),
        (CUBE_ROOT, sp.cbrt(3)),
    ]:
        assert abs(value.subs(at).evalf(60) - exact.evalf(70)) < 1e-58


def test_conditions_on_a_root_are_decided_by_subs():
    cases = sp.Piecewise((Peak(RATE), Root(RATE, 0) <= sp.S.Half), (7, True))
    assert cases.subs({s: 1, t: 9}) == 7
    assert float(cases.subs({s: sp.E, t: 9})) == pytest.approx(-2)
    assert float(cases.evalf(subs={s: sp.E, t: 9})) == pytest.approx(-2)


def test_evalf_of_what_is_not_a_finite_number():
    assert Peak(RATE).subs({s: 1, t: -1}).evalf() == -sp.oo
    assert Peak(Optimisation(x, [x], [], [0], True)).evalf() == sp.oo
    assert CUBE_ROOT.subs({s: -1, t: 1}).evalf() is sp.nan
    assert Peak(RATE).evalf() == Peak(RATE)


@pytest.mark.parametrize(("value", "exact"), [(Root(RATE, 0), 1 / 8), (CUBE_ROOT, 2)])
def test_subs_neither_replaces_nor_captures_an_unknown(value, exact):
    assert value.free_symbols == {s, t}
    assert value.subs(x, 5) == value
    assert float(value.subs(s, x).subs({x: 8, t: 1})) == pytest.approx(exact)
    assert pickle.loads(pickle.dumps(value)) == value


def test_printing_shows_the_equation_and_the_bracket():
    assert (
        str(Root(RATE, 0))
        == "argmax(-s*x + log(x) over x where x >= 0, x <= t at an edge or at -s + 1/x = 0)"
    )
    assert str(CUBE_ROOT) == "root(-s + x**3 = 0 for x from 0 to oo)"
    assert sp.latex(Peak(RATE)) == (
        r"\operatorname{sup}\left(- s x + \log{\left(x \right)}\text{ over }x"
        r"\text{ where }x \geq 0, x \leq t\right)"
    )
    assert "-s + x  = 0 for x from 0 to oo" in sp.pretty(CUBE_ROOT, use_unicode=False)


def test_x_log_y_is_0_where_x_is():
    assert XLogY(x, y).subs({x: 0, y: 0}) == 0
    assert XLogY(x, y).subs(x, 2) == 2 * sp.log(y)
