import math
import pickle

import mpmath
import pytest
import sympy as sp

from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser import normaliser
from symtrunc.errors import ConvergenceError, DeclarationError
from symtrunc.model.family import Family
from tests.reference import SOLVABLE, problem_of

x, y, a, b, k, n, eta, theta = sp.symbols("x y a b k n eta theta")


def value(family, point):
    return float(normaliser(family).b.subs(point).evalf(20))


def of_case(name):
    problem = problem_of(name)
    return normaliser(problem.family, problem.assume, problem.constants)


@pytest.mark.parametrize(
    ("support", "total"), [(None, 2.2758757945), (x >= 0, 1.7302344337), (x <= 2, 2.2373055561)]
)
def test_gaussian_integrals(support, total):
    family = Family(x, Y={a: x, b: x**2}, support=support)
    assert math.exp(value(family, {a: 1, b: -1})) == pytest.approx(total, abs=1e-10)


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0, math.log(2)),
        (sp.Rational(1, 10**17), math.log(2)),
        (1e-17, math.log(2)),
        (400, 800 - math.log(400)),
    ],
)
def test_a_tilt_at_and_near_and_far_from_zero(rate, expected):
    family = Family(x, Y={eta: x}, support=(x >= 0) & (x <= 2))
    assert value(family, {eta: rate}) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize("exponent", [0, 1e-17])
def test_a_truncated_pareto_at_exponent_zero(exponent):
    family = Family(x, parameters=[a], density=x ** (-a - 1), support=(x >= 1) & (x <= 10))
    assert value(family, {a: exponent}) == pytest.approx(math.log(math.log(10)), rel=1e-15)


@pytest.mark.parametrize("side", [1, -1])
def test_a_normal_keeps_its_digits_far_in_a_tail(side):
    family = Family(x, density=sp.exp(-(x**2) / 2), T={theta: side * x})
    expected = mpmath.log(mpmath.sqrt(2 * mpmath.pi) * mpmath.ncdf(-60))
    assert value(family, {theta: -60}) == pytest.approx(float(expected), rel=1e-14)


def test_the_answer_is_in_the_callers_symbols():
    found = normaliser(Family(x, T={a: -x, b: x}))
    assert (found.b, found.domain) == (sp.log(a + b), a + b > 0)
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bernoulli", "-log(1 - p)"),
        ("poisson", "lam"),
        ("pareto-tail", "-log(alpha) - alpha*log(x_m)"),
        ("uniform-unit-width", "0"),
        ("german-tank", "log(N)"),
        ("disc-radius", "2*log(r) + log(pi)"),
        ("normal-t", "mu**2/(2*sigma**2) + log(sigma) + log(2)/2 + log(pi)/2"),
    ],
)
def test_b_is_what_one_would_write(name, expected):
    symbols = {str(symbol): symbol for symbol in problem_of(name).family.parameters}
    assert of_case(name).working == sp.sympify(expected, locals=symbols)


def test_a_cut_that_may_pass_a_kink_gives_cases():
    family = Family(x, density=1 - abs(x), support=x > -1, T={theta: x}, parameter_space=theta <= 1)
    found = normaliser(family).b
    assert isinstance(sp.piecewise_fold(found), sp.Piecewise)
    assert not found.has(sp.Min, sp.Max)
    for cut, total in (-0.5, 1 / 8), (0, 1 / 2), (0.5, 7 / 8), (1, 1):
        assert float(found.subs(theta, cut)) == pytest.approx(math.log(total), abs=1e-15)


def test_b_has_one_number_and_is_typeset_plainly():
    normal = Family(x, parameters=[a], density=sp.exp(-((x - a) ** 2) / 2))
    assert normaliser(normal).b == a**2 / 2 + sp.log(2 * sp.pi) / 2
    assert r"e^{\eta} - 1" in sp.latex(normaliser(Family(x, Y={eta: x}, support=(x > 0) & (x < 1))).b)


@pytest.mark.parametrize("name", SOLVABLE)
def test_each_reference_family_has_a_proved_domain_and_a_named_b(name):
    found = of_case(name)
    assert found.exact
    assert found.b.has(sp.Integral, sp.Sum, LogTotal) == (name == "quartic-tilt")


def test_a_shift_and_a_scale_leave_a_constant_node():
    (node,) = of_case("three-sigma-normal").working.atoms(LogTotal)
    assert not node.free_symbols


def test_parameters_stay_where_the_density_is_defined():
    normal = Family(x, parameters=[a, b], density=sp.exp(-((x - a) ** 2) / (2 * b**2)))
    assert normaliser(normal).domain == sp.Ne(b, 0)
    geometric = Family(x, parameters=[a], density=a**x, support=x >= 0, integers=[x])
    assert normaliser(geometric).domain == (a > 0) & (a < 1)


def test_values_of_constants_are_used_only_where_they_change_b():
    weibull = Family(x, parameters=[a], density=x ** (k - 1) * sp.exp(-a * x**k), support=x > 0)
    found = normaliser(weibull, constants={k: 2})
    assert (found.b, found.domain, found.provisos) == (-sp.log(a) - sp.log(k), a > 0, k > 0)
    shifted = Family(x, parameters=[a], density=sp.exp(-a * x), support=x > k)
    assert normaliser(shifted, constants={k: 2}).provisos == sp.true


def test_a_binomial_of_symbolic_size():
    density = sp.binomial(n, x) * a**x * (1 - a) ** (n - x)
    family = Family(x, parameters=[a], density=density, support=(x >= 0) & (x <= n), integers=[x])
    found = normaliser(family, constants={n: 10})
    assert found.b == -n * sp.log(1 - a)
    assert found.provisos.subs(n, 3)
    assert not found.provisos.subs(n, 2.5)


def test_an_empty_domain_is_refused():
    with pytest.raises(DeclarationError, match="cannot be normalised"):
        of_case("refuse-not-normalisable")


def test_constants_that_empty_the_domain_are_named():
    family = Family(x, parameters=[theta], density=x**k, support=(x > 0) & (x <= theta))
    with pytest.raises(DeclarationError, match="k = -2"):
        normaliser(family, constants={k: -2})


def test_an_outer_total_converges_by_the_growth_of_the_inner_one():
    density = sp.exp(x * y - a * x**2 - y**2 + x)
    found = normaliser(Family([x, y], parameters=[a], density=density, support=(x > 0) & (y > 0)))
    assert found.exact
    assert found.domain == (a > sp.Rational(1, 4))


def test_convergence_that_no_rule_settles_is_flagged_or_refused():
    declared = {"parameters": [a], "density": sp.exp(-a * x * sp.exp(sp.sqrt(sp.log(x)))), "support": x > 1}
    assert not normaliser(Family(x, parameter_space=a > 0, **declared)).exact
    with pytest.raises(ConvergenceError, match="parameter_space"):
        normaliser(Family(x, **declared))


@pytest.mark.parametrize(
    ("size", "order", "total"),
    [(10**9, 1, mpmath.harmonic(10**9)), (10**9, 1.5, mpmath.zeta(1.5) - mpmath.zeta(1.5, 10**9 + 1))],
)
def test_a_long_harmonic_sum_is_not_written_out(size, order, total):
    zipf = Family(x, parameters=[a, n], density=x**-a, support=(x >= 1) & (x <= n), integers=[x, n])
    assert value(zipf, {n: size, a: order}) == pytest.approx(math.log(total), rel=1e-14)


def test_a_poisson_tail_keeps_its_digits_in_floats():
    family = Family(x, parameters=[a, n], density=a**x / sp.factorial(x), support=x >= n, integers=[x, n])
    total = math.fsum(2**count / math.factorial(count) for count in range(30, 70))
    assert value(family, {n: 30, a: 2.0}) == pytest.approx(math.log(total), rel=1e-14)


@pytest.mark.parametrize(
    ("density", "lower", "cut", "expected"),
    [
        (x * sp.exp(-x), 0, 1e-30, math.log(1e-60 / 2)),
        ((1 + x**2 / 3) ** -2, -sp.oo, -1e30, math.log(3e-90)),
    ],
)
def test_an_elementary_total_that_cancels_in_a_tail_is_computed_by_quadrature(density, lower, cut, expected):
    found = normaliser(Family(x, parameters=[theta], density=density, support=(x > lower) & (x <= theta)))
    assert not found.b.has(sp.Integral, sp.Piecewise)
    assert float(found.working.subs(theta, sp.Rational(cut))) == pytest.approx(expected, rel=1e-14)
