import itertools
from collections import Counter

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy import integrate, stats

import symtrunc as st
from symtrunc.model import catalogue
from symtrunc.model.points import points
from symtrunc.simulation.law import Law
from symtrunc.simulation.source import Source

SIZE, UNLIKELY = 40_000, 1e-5


def law_of(family, constants=None):
    family = family.with_real_symbols()
    values = {
        sp.Symbol(name, real=True): sp.Rational(str(value)) for name, value in (constants or {}).items()
    }
    return Law(family, values, family.parameter_space), values


def declared(observation, parameters, density, support=None, space=None, integers=()):
    family = st.Family(
        observation,
        parameters=parameters,
        density=density,
        support=support,
        parameter_space=space,
        integers=integers,
    )
    return law_of(family)[0]


def draw(law, *point, size=SIZE):
    return law.sampler(tuple(map(float, point)))(Source(np.random.SeedSequence(1)), size)


def assert_follows(values, distribution):
    assert stats.kstest(values, distribution.cdf).pvalue > UNLIKELY


def assert_counts(counts, masses):
    expected = np.sum(counts) * np.asarray(masses) / np.sum(masses)
    few = expected < 5
    assert np.sum(counts, where=few) <= stats.poisson.isf(UNLIKELY, expected[few].sum() + 1e-9)
    counts, expected = np.asarray(counts)[~few], expected[~few]
    assert stats.chi2.sf(np.sum((counts - expected) ** 2 / expected), len(counts)) > UNLIKELY


@pytest.mark.parametrize("name", st.families())
def test_each_named_family_is_drawn_from_its_declared_density(name):
    law, constants = law_of(st.Family.named(name), catalogue.entry(name)["constants"])
    family = law.family
    for point in itertools.islice(points(law.domain, family.parameters, family.integers, 3), 1, 3):
        x, is_discrete = family.observation, family.integers & set(family.observation)
        numbers = constants | {p: value if value.is_Integer else value.evalf() for p, value in point.items()}
        modules = "mpmath" if is_discrete else ["math", "scipy"]
        formula = sp.lambdify(x, family.density.xreplace(numbers), modules)
        inside = sp.lambdify(x, family.support.xreplace(numbers), "math")

        def density(*at, formula=formula, inside=inside):
            return float(formula(*at)) if inside(*at) else 0.0

        columns = draw(law, *(point[p] for p in family.parameters))
        assert all(inside(*at) for at in np.column_stack(columns)[:500])
        if is_discrete:
            tops = [min(int(column.max()) + 3, 400) for column in columns]
            grid = list(itertools.product(*(range(-10 if len(x) == 1 else 0, top) for top in tops)))
            seen = Counter(map(tuple, np.column_stack(columns).tolist()))
            assert_counts([seen[at] for at in grid], [density(*at) for at in grid])
        elif len(x) == 1:
            edges = np.quantile(columns[0], np.linspace(0.002, 0.998, 101))
            masses = [integrate.quad(density, *ends, limit=200)[0] for ends in itertools.pairwise(edges)]
            assert_counts(np.histogram(columns[0], edges[::5])[0], np.reshape(masses, (-1, 5)).sum(axis=1))
        else:
            first, second = (np.quantile(column, np.linspace(0.2, 0.8, 4)) for column in columns)
            cells = itertools.product(itertools.pairwise(first), itertools.pairwise(second))
            masses = [integrate.nquad(density, cell)[0] for cell in cells]
            assert_counts(np.histogram2d(*columns, [first, second])[0].ravel(), masses)


def named(name, **constants):
    return law_of(st.Family.named(name), constants)[0]


@pytest.mark.parametrize(
    ("name", "point", "distribution"),
    [
        ("gamma", (0.05, 1e-9), stats.gamma(0.05, scale=1e-9)),
        ("gamma", (1e8, 1e20), stats.gamma(1e8, scale=1e20)),
        ("beta", (0.1, 0.3), stats.beta(0.1, 0.3)),
        ("beta", (3e6, 2), stats.beta(3e6, 2)),
        ("inverse-gamma", (0.1, 5), stats.invgamma(0.1, scale=5)),
        ("levy", (1e-12,), stats.levy(scale=1e-12)),
        ("lognormal", (30, 1e-4), stats.lognorm(1e-4, scale=np.exp(30))),
        ("lognormal", (0, 20), stats.lognorm(20)),
        ("inverse-gaussian", (2, 1e-3), stats.invgauss(2e3, scale=1e-3)),
        ("von-mises", (0.5, 1e6), stats.norm(0.5, 1e-3)),
        ("pareto", (1e-5, 0.05), stats.pareto(0.05, scale=1e-5)),
        ("power", (3, 0.02), stats.powerlaw(0.02, scale=3)),
        ("normal", (1e9, 1e-2), stats.norm(1e9, 1e-2)),
        ("shifted-exponential", (1.7e9, 3), stats.expon(1.7e9, 1 / 3)),
        ("truncated-normal", (0, 1, 40, 41), stats.truncnorm(40, 41)),
        ("truncated-normal", (0, 1, 3, 4), stats.truncnorm(3, 4)),
        ("truncated-normal", (1e9, 1, -1e12, 1e9 + 1), stats.truncnorm(-np.inf, 1, 1e9)),
        ("truncated-normal", (0, 1e9, 1, 2), stats.uniform(1, 1)),
        ("truncated-exponential", (2, 0), stats.uniform(0, 2)),
        ("truncated-exponential", (2, -400), stats.expon(scale=1 / 400)),
        ("truncated-pareto", (0, 1, 10), stats.loguniform(1, 10)),
        ("truncated-pareto", (2, 1e9, 1e9 + 1), stats.uniform(1e9, 1)),
    ],
)
def test_hard_real_laws(name, point, distribution):
    assert_follows(draw(named(name), *point)[0], distribution)


@pytest.mark.parametrize(
    ("name", "point", "distribution"),
    [
        ("poisson", (1e9,), stats.poisson(1e9)),
        ("poisson", (1e-3,), stats.poisson(1e-3)),
        ("geometric", (1e-9,), stats.geom(1e-9, loc=-1)),
        ("negative-binomial", (1e-4,), stats.nbinom(3, 1e-4)),
        ("discrete-uniform", (1e12,), stats.randint(1, 10**12 + 1)),
        ("shifted-geometric", (-1e9, 0.3), stats.geom(0.3, loc=-1e9 - 1)),
    ],
)
def test_hard_whole_number_laws(name, point, distribution):
    (values,) = draw(named(name, r=3), *point)
    assert (values == np.round(values)).all()
    within = np.random.default_rng(0).random(SIZE)
    assert_follows(
        within * distribution.cdf(values) + (1 - within) * distribution.cdf(values - 1), stats.uniform
    )


def test_mass_that_rounds_to_an_end_is_kept_just_inside_it():
    (values,) = draw(named("beta"), 1, 0.05)
    assert values.max() < 1
    assert np.mean(values > 1 - 1e-12) == pytest.approx(1e-12**0.05, abs=0.01)


def test_far_apart_modes_a_pole_a_jump_and_a_gap():
    (values,) = draw(declared("x", "k", "exp(-k*(x**2 - 1e6)**2)", space="k > 0"), 1)
    assert stats.binomtest(int((values > 0).sum()), SIZE).pvalue > UNLIKELY
    assert_follows(np.abs(values), stats.norm(1e3, 1 / np.sqrt(8e6)))
    (values,) = draw(declared("x", "k", "abs(x - 1)**k", "0 <= x <= 2", "k > -1"), -0.5)
    assert_follows(np.abs(values - 1), stats.powerlaw(0.5))
    (values,) = draw(declared("x", "k", "exp(k*floor(x))", "0 <= x < 2"), np.log(3))
    assert_follows(np.where(values < 1, values, 3 * values - 2), stats.uniform(0, 4))
    (values,) = draw(declared("x", "t", "1", "1 <= abs(x) <= t", "t > 1"), 3)
    assert_follows(values - np.sign(values), stats.uniform(-2, 4))


def test_coupled_supports():
    x, y = draw(named("uniform-disc"), 3e-7)
    assert_follows(x**2 + y**2, stats.uniform(0, 9e-14))
    assert_follows(np.arctan2(y, x), stats.uniform(-np.pi, 2 * np.pi))
    x, y, z = draw(declared("x y z", "r", "1", "x**2 + y**2 + z**2 <= r**2", "r > 0"), 2)
    assert_follows(np.sqrt(x**2 + y**2 + z**2) ** 3, stats.uniform(0, 8))
    x, y = draw(declared("x y", "r R", "1", "r**2 <= x**2 + y**2 <= R**2", "0 < r < R"), 2, 2.1)
    assert_follows(x**2 + y**2, stats.uniform(4, 0.41))
    x, y = draw(declared("x y", "a b", "exp(-a*x - b*(y - x))", "0 <= x <= y", "a > 0 and b > 0"), 2, 5)
    assert_follows(y - x, stats.expon(scale=0.2))
    assert_follows(x, stats.expon(scale=0.5))


def test_a_simplex_with_poles_on_every_side():
    density, support = "x**(a - 1)*y**(b - 1)*(1 - x - y)**(c - 1)", "x > 0 and y > 0 and x + y < 1"
    x, y = draw(declared("x y", "a b c", density, support, "a > 0 and b > 0 and c > 0"), 0.3, 0.4, 0.5)
    for values, own in ((x, 0.3), (y, 0.4), (1 - x - y, 0.5)):
        assert_follows(values, stats.beta(own, 1.2 - own))


def test_coupled_densities():
    quadratic = "exp(-((x - m)**2 - 2*r*(x - m)*y + y**2)/(2*(1 - r**2)))"
    x, y = draw(declared("x y", "m r", quadratic, space="-1 < r < 1"), 1e9, 0.9999)
    assert_follows(x, stats.norm(1e9))
    assert_follows(y - 0.9999 * (x - 1e9), stats.norm(0, np.sqrt(1 - 0.9999**2)))
    x, y = draw(declared("x y", "k m", "x**(k - 1/2)*exp(-x - x*(y - m)**2/2)", "x > 0", "k > 0"), 0.7, 3)
    assert_follows(x, stats.gamma(0.7))
    assert_follows(y, stats.t(1.4, 3, 1 / np.sqrt(0.7)))
    x, y = draw(declared("x y", "k", "x**k*exp(-x - x*y)", "x > 0 and y > 0", "k > 0"), 2)
    assert_follows(x, stats.gamma(2))
    assert_follows(y, stats.lomax(2))


def test_coupled_counts():
    density, support = "l**x*p**y*(1 - p)**(x - y)/(factorial(y)*factorial(x - y))", "0 <= y <= x"
    x, y = draw(declared("x y", "l p", density, support, "l > 0 and 0 < p < 1", "x y"), 30, 0.2)
    for values, mean in ((y, 6), (x - y, 24)):
        assert_counts(np.bincount(values.astype(int), minlength=80), stats.poisson(mean).pmf(np.arange(80)))
    assert abs(np.corrcoef(y, x - y)[0, 1]) < 0.02
    x, y = draw(
        declared(
            "x y",
            "k s",
            "s**k*x**y*exp(-x*(1 + s))/factorial(y)*x**(k - 1)",
            "x > 0 and y >= 0",
            "k > 0 and s > 0",
            "y",
        ),
        2,
        1,
    )
    assert_counts(np.bincount(y.astype(int), minlength=60), stats.nbinom(2, 0.5).pmf(np.arange(60)))


GAMMA = named("gamma")


@settings(max_examples=25)
@given(some.floats(-1.5, 9), some.floats(-40, 40))
def test_gamma_laws_of_any_shape_and_scale(log_shape, log_scale):
    shape, scale = 10**log_shape, 10**log_scale
    assert_follows(draw(GAMMA, shape, scale, size=5000)[0], stats.gamma(shape, scale=scale))
