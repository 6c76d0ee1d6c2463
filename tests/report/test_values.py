"""No rewrite changes a value: what a reader works out from the page is the reference answer."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as some

from symtrunc.report.arrangement import Role
from symtrunc.report.blocks import Applied, Formula, expressions
from symtrunc.report.printers import Inline, Latex, Text
from symtrunc.report.rewrites import Phi, foremost, posed, tidied
from symtrunc.symbolic.facts import Facts
from tests.reference import ANSWERS, SOLVABLE
from tests.report.reader import Reader, read_back
from tests.report.reports import NAMES, blocks_of, parts_of, ratio_blocks, sections_of

FAR_FROM_ZERO = ("guarantee-time-epoch", "normal-t-offset")


def readers(name, blocks):
    parts = parts_of(name)
    for sample in ANSWERS[name]["samples"]:
        if not sample.get("hard"):
            expected = [float(value) for value in sample["log_lr"]]
            yield Reader.of_data(parts.article, parts.derivation.problem, blocks, sample["data"]), expected


def close_to(expected):
    """The reader's simplex finds a peak to about 1e-7, and its sums are plain float64."""
    return pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_ratios_alone_give_the_reference_answers(name):
    parts = parts_of(name)
    for reader, expected in readers(name, ratio_blocks(name)):
        assert [reader(ratio) for ratio in parts.derived.ratios] == close_to(expected)
        for found in parts.article.presenter.maxima.values():
            if found.roots[0] in reader.values:
                check_equations(reader, found)


def check_equations(reader, found):
    peak = {unknown: reader(root) for unknown, root in zip(found.unknowns, found.roots, strict=True)}
    edges = [part for part in sp.And.make_args(found.region) if part != sp.true]
    if (
        all(abs(reader(edge.lhs - edge.rhs, peak)) > 1e-3 for edge in edges)
        and min(map(abs, peak.values())) > 1e-3
    ):
        for equation in found.equations:
            assert reader(equation.lhs, peak) == pytest.approx(reader(equation.rhs, peak), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_sups_give_the_answers_and_are_the_likelihood_at_their_maximisers(name):
    parts, attained = parts_of(name), 0
    derived, present = parts.derived.suprema, parts.article.presenter
    for reader, expected in readers(name, blocks_of(name)):
        for k, (top, sup) in enumerate(zip(derived.tops, parts.derivation.sups, strict=True)):
            if not reader(present.condition(sup.feasible)):
                assert expected[k - 1] == np.inf
                continue
            gap = reader(parts.article.notation.n * (derived.tops[0] - top))
            assert gap == close_to(expected[k - 1] if k else 0)
            case = next(case for case in sup.cases if reader(present.condition(case.condition)))
            point = {key: reader(present.value(value)) for key, value in case.point.items()}
            # At a limit, or far towards one, the terms of ℓ cancel.
            if all(abs(value) < 1e3 for value in point.values()) and np.isfinite(
                height := reader(derived.ell, point)
            ):
                assert height == close_to(reader(top))
                check_density(name, reader, point)
                attained += 1
    assert attained or name in FAR_FROM_ZERO


def check_density(name, reader, point):
    """The two forms of the density differ by one constant over the sample."""
    formulas = [block for block in sections_of(name)["Family"] if isinstance(block, Formula)]
    plain = formulas[0]
    (canonical,) = (each for each in formulas if isinstance(each.left, sp.log))
    at = point | reader.columns
    differences = np.log(reader(plain.cases[0][0], at)) - reader(canonical.cases[0][0], at)
    assert not np.isfinite(differences).all() or np.ptp(differences) == close_to(0)


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_boundary_stops_just_where_the_reference_ratios_do(name):
    parts, section = parts_of(name), sections_of(name)["Boundary"]
    boundary = parts.findings.closed_boundary
    tests = [block.cases[0][0] for block in section if isinstance(block, Formula) and block.left is None]
    assert bool(tests) == bool(boundary)
    for reader, expected in readers(name, blocks_of(name)) if boundary else ():
        largest = max(expected)
        for level in (0.99 * largest, 1.01 * largest) if 1e-3 < largest < 300 else (2,):
            holds = [reader(test, {parts.article.notation.c: np.exp(-level)}) for test in tests]
            assert (not all(holds) if boundary.continuation else any(holds)) == (largest >= level)


def assert_printed_faithfully(expr, roles, values):
    symbols = sorted(expr.free_symbols, key=str)
    short = {symbol: f"z{k}" for k, symbol in enumerate(symbols)}
    expected = Reader(dict(zip(symbols, values, strict=False)))(expr)
    for kind in (Latex, Inline, Text):
        printed = kind(short.get, roles).write(expr)
        found = read_back(printed, dict(zip(short.values(), values, strict=False)))
        assert np.isnan(expected) or found == pytest.approx(expected, rel=1e-9, abs=1e-9), printed


@pytest.mark.parametrize("name", NAMES)
def test_each_printed_line_reads_back_as_its_expression(name):
    random, roles = np.random.default_rng(1), parts_of(name).article.notation.roles
    for expr in sp.ordered({expr for block in blocks_of(name) for expr in expressions(block) if expr.args}):
        opaque = expr.atoms(Applied, sp.Integral, sp.Sum)
        plain = expr.xreplace({part: sp.Symbol(str(part)) for part in opaque})
        for each in [plain, *(part.function for part in opaque if not isinstance(part, Applied))]:
            if not isinstance(each, sp.Tuple) and not each.has(Applied):
                for spread in (0.2, 3):
                    assert_printed_faithfully(each, roles, random.uniform(0, spread, 20))


x, mu, k = sp.symbols("x mu k", real=True)
ROLES = {x: Role.DATA, mu: Role.PARAMETER, k: Role.CONSTANT}
LEAVES = some.sampled_from(
    [x, mu, k, sp.pi, sp.sqrt(2), sp.exp(-1), *map(sp.Rational, ["1", "-1", "2", "-6", "1/2", "-3/4"])]
)
FORMULAS = some.recursive(
    LEAVES,
    lambda parts: some.one_of(
        some.builds(sp.Add, parts, parts, parts),
        some.builds(sp.Mul, parts, parts),
        some.builds(lambda a, b: a - b, parts, parts),
        some.builds(lambda a, b: (a + b) * (a - b), parts, parts),
        some.builds(lambda a, b, c: a * b - a * c, parts, parts, parts),
        some.builds(lambda a, b: sp.sqrt(a) * sp.sqrt(-b) / b, parts, parts),
        some.builds(sp.Pow, parts, some.sampled_from([2, 3, -1, -2, sp.S.Half, -sp.S.Half, k, -k / 2])),
        some.builds(lambda f, a: f(a), some.sampled_from([sp.log, sp.exp, Phi]), parts),
    ),
    max_leaves=8,
)
POINT = {k: np.float64(0.37), mu: np.float64(1.21), x: np.float64(2.63)}


def real_value(expr):
    assume(not expr.has(sp.I, sp.zoo, sp.nan) and abs(value := Reader(POINT)(expr)) < 1e6)
    return value


@settings(max_examples=150)
@given(FORMULAS)
def test_any_formula_keeps_its_value_when_tidied_and_printed(expr):
    value = real_value(expr)
    assert Reader(POINT)(tidied(expr, Facts(x > mu, mu > 0))) == pytest.approx(value, abs=1e-9)
    assert_printed_faithfully(expr, ROLES, [POINT[each] for each in sorted(expr.free_symbols, key=str)])


@given(FORMULAS, some.sampled_from([sp.Lt, sp.Le, sp.Gt, sp.Ge]))
def test_any_relation_keeps_its_truth_when_its_terms_are_moved(difference, kind):
    value = real_value(difference)
    assume(abs(value) > 1e-9)
    assert Reader(POINT)(posed(kind, difference, foremost(difference, ROLES))) == bool(kind(value, 0))


def test_the_reader_notices_a_wrong_formula():
    parts = parts_of("uniform-midrange")
    blocks = [
        Formula(block.left, tuple((value * 1.001, test) for value, test in block.cases))
        for block in ratio_blocks("uniform-midrange")
        if isinstance(block, Formula)
    ]
    found = [
        ([reader(ratio) for ratio in parts.derived.ratios], answer)
        for reader, answer in readers("uniform-midrange", blocks)
    ]
    assert any(ratios != close_to(answer) for ratios, answer in found)
