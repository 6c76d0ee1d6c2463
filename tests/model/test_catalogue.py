import re
from pathlib import Path

import pytest
import sympy as sp
from scipy import stats
from sympy import stats as symbolic

from symtrunc import Family, derive
from symtrunc.errors import DeclarationError, NotInClassError
from symtrunc.model.catalogue import entry, families, template
from symtrunc.model.problem_file import loads

x, lo, hi, p, mu = sp.symbols("x lo hi p mu", real=True)
a, b = sp.symbols("a b", positive=True)
TEST = '\n[test]\nH0 = "mu <= 0"\nH1 = "mu >= 1"\n'


def test_there_are_thirty_families_or_more():
    assert len(families()) >= 30


@pytest.mark.parametrize("name", families())
def test_a_template_declares_the_named_family_and_derives(name):
    problem, family = loads(template(name)), Family.named(name)
    problem.require_values()
    assert (problem.family.T, problem.family.Y) == (family.T, family.Y)
    assert all(formula.free_symbols for formula in derive(problem).log_lr)


def test_the_documented_names_stay():
    """Stored files refer to a family, its parameters and its constants by these names."""
    page = (Path(__file__).parents[2] / "docs" / "families.md").read_text()
    rows = re.findall(r"^\| `([a-z-]+)` \| (.+) \| (.+) \| (.*) \|$", page, re.MULTILINE)
    assert rows == [
        (name, text, ", ".join(entry(name)["family"]["parameters"]), ", ".join(entry(name).get("known", ())))
        for name, text in families().items()
    ]


@pytest.mark.parametrize(
    ("name", "values", "reference"),
    [
        ("uniform", {"a": 0.2, "b": 3}, stats.uniform(0.2, 2.8)),
        ("log-uniform", {"a": 0.2, "b": 3}, stats.loguniform(0.2, 3)),
        ("shifted-exponential", {"mu": 0.2, "lam": 4}, stats.expon(0.2, 0.25)),
        ("pareto", {"x_m": 0.2, "alpha": 3}, stats.pareto(3, scale=0.2)),
        ("power", {"theta": 2, "k": 3}, stats.powerlaw(3, scale=2)),
        ("normal", {"mu": 2, "sigma": 3}, stats.norm(2, 3)),
        ("lognormal", {"mu": 0, "sigma": 3}, stats.lognorm(3)),
        ("half-normal", {"sigma": 3}, stats.halfnorm(scale=3)),
        ("gamma", {"k": 2.5, "scale": 3}, stats.gamma(2.5, scale=3)),
        ("inverse-gamma", {"k": 2.5, "scale": 3}, stats.invgamma(2.5, scale=3)),
        ("chi-squared", {"nu": 5}, stats.chi2(5)),
        ("beta", {"a": 2.5, "b": 3}, stats.beta(2.5, 3)),
        ("rayleigh", {"sigma": 3}, stats.rayleigh(scale=3)),
        ("maxwell", {"a": 3}, stats.maxwell(scale=3)),
        ("weibull", {"k": 1.5, "scale": 3}, stats.weibull_min(1.5, scale=3)),
        ("laplace", {"mu": 2, "b": 3}, stats.laplace(2, 3)),
        ("gumbel", {"mu": 2, "scale": 3}, stats.gumbel_r(2, 3)),
        ("lomax", {"alpha": 2, "scale": 3}, stats.lomax(2, scale=3)),
        ("levy", {"scale": 3}, stats.levy(scale=3)),
        ("inverse-gaussian", {"mu": 2, "lam": 4}, stats.invgauss(0.5, scale=4)),
        ("von-mises", {"mu": 2, "kappa": 3}, stats.vonmises(3, loc=2)),
        ("binomial", {"k": 7, "p": 0.3}, stats.binom(7, 0.3)),
        ("poisson", {"lam": 3}, stats.poisson(3)),
        ("geometric", {"p": 0.3}, stats.geom(0.3, loc=-1)),
        ("negative-binomial", {"r": 4, "p": 0.3}, stats.nbinom(4, 0.3)),
        ("logarithmic", {"p": 0.3}, stats.logser(0.3)),
    ],
)
def test_densities_agree_with_scipy(name, values, reference):
    family = Family.named(name)
    point, expected = (2, reference.pmf(2)) if family.integers else (0.7, reference.pdf(0.7))
    at = {symbol: {**values, "x": point}[symbol.name] for symbol in family.symbols}
    assert family.support.subs(at)
    assert float(family.density.subs(at)) == pytest.approx(expected, rel=1e-12)


def test_a_file_names_a_family_fixes_a_parameter_and_adds_a_cut():
    problem = loads(f'[family]\nname = "Normal"\nupper = "hi"{TEST}[constants]\nsigma = 2')
    assert problem.family.parameters == (mu, hi)
    assert {hi: x} == problem.family.T
    with pytest.raises(DeclarationError, match="sigma > 0"):
        problem.with_constants({"sigma": -2})


def test_mistakes_with_names():
    with pytest.raises(DeclarationError, match="Did you mean pareto"):
        Family.named("paretto")
    with pytest.raises(DeclarationError, match="needs a value for sigma"):
        loads(f'[family]\nname = "normal-mean"{TEST}')


def test_cut_points():
    counts = Family.named("poisson").truncated(lo, hi)
    assert list(counts.T.items()) == [(-lo, -x), (hi, x)]
    assert counts.integers == {x, lo, hi}
    assert {lo >= 0, lo <= hi} <= set(counts.parameter_space.args)
    known = Family.named("normal").truncated(lower=0)
    assert (known.T, known.sample_space) == ({}, sp.Le(0, x))
    assert {b: sp.Symbol("y", real=True)} == Family.named("two-normal").truncated(upper=b, of="y").T
    with pytest.raises(DeclarationError, match="which coordinate"):
        Family.named("two-normal").truncated(upper=hi)


@pytest.mark.parametrize(
    ("variable", "T", "Y", "whole"),
    [
        (symbolic.Pareto("x", a, b), {-a: -x}, {-b: sp.log(x)}, False),
        (symbolic.Uniform("x", lo, hi), {-lo: -x, hi: x}, {}, False),
        (symbolic.Gamma("x", a, b), {}, {-1 / b: x, a: sp.log(x)}, False),
        (symbolic.Poisson("x", a), {}, {sp.log(a): x}, True),
        (symbolic.Binomial("x", 5, p), {}, {sp.log(p) - sp.log(1 - p): x}, True),
        (symbolic.FiniteRV("x", {3: p, 2: 1 - p}), {}, {sp.log(p) - sp.log(1 - p): x}, True),
        (symbolic.Die("x", hi), {hi: x}, {}, True),
    ],
)
def test_from_sympy_stats(variable, T, Y, whole):
    family = Family.from_distribution(variable)
    assert (T, Y, whole) == (family.T, family.Y, x in family.integers)


def test_distributions_that_cannot_be_used():
    with pytest.raises(NotInClassError):
        Family.from_distribution(symbolic.Cauchy("x", mu, 1))
    with pytest.raises(DeclarationError, match="whole numbers"):
        Family.from_distribution(symbolic.Bernoulli("x", p, sp.S.Half, 0))
    with pytest.raises(DeclarationError, match="random variable"):
        Family.from_distribution(2 * symbolic.Normal("x", mu, 1))
