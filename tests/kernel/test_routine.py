import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from math import inf, pi, sqrt
from typing import Any

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.kernel.nodes import Call, If, Variable, apply, integer, real, walk
from symtrunc.kernel.reader.source import RoutineError
from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.targets.runtime import load

WEIGHTS = (0.1, 2, Fraction(1, 3))


@routine
def circle_and_line(x: float, y: float, radius: float) -> tuple[float, ...]:
    return x**2 + y**2 - radius**2, x - y, 2 * x, 2 * y, 1, -1


@routine
def newton(start: Pack, *given: float, f: Callable[..., Any], steps: int = 30) -> tuple[float, ...]:
    """Newton's method in two unknowns.

    More words.
    """
    x = list(start)
    for step in range(steps):
        u, v, *j = f(*x, *given)
        if max(abs(u), abs(v)) < 16 * EPSILON:
            return step, *x
        det = j[0] * j[3] - j[1] * j[2]
        move = [(j[3] * u - j[1] * v) / det, (j[0] * v - j[2] * u) / det]
        x[:] = [x[i] - move[i] for i in range(len(x))]
    return -1, *x


@routine
def relay(*values: float, to: Callable[..., Any]) -> tuple[float, ...]:
    return to(values[:2], *values[2:])[1:]


@routine
def crossing(radius: float) -> float:
    x, _ = relay(1, 2, radius, to=partial(newton, f=circle_and_line))
    return x


def test_generic_routines_compose():
    assert load(crossing.function())(1) == pytest.approx(math.sqrt(0.5), rel=1e-15)
    with mpmath.workdps(60):
        assert abs(load(crossing.function(), dps=50)(1) - mpmath.sqrt(0.5)) < 1e-49


def test_packs_become_scalar_parameters():
    function = newton.function(start=2, given=1, f=circle_and_line.function())
    assert len(function.parameters) == 3
    assert function.results == ("real",) * 3
    assert function.comment == "Newton's method in two unknowns."


@routine
def literals(k: int) -> tuple[float, float, float, float]:
    return 0.1234567890123456789012345, 1 / 3, WEIGHTS[k], pi


def test_literals_are_exact():
    with mpmath.workdps(40):
        wanted = [mpmath.mpf("0.1234567890123456789012345"), mpmath.mpf(1) / 3, mpmath.mpf("0.1"), +mpmath.pi]
    assert list(load(literals.function(), dps=40)(0)) == wanted


@routine
def shuffle(a: float, b: float, n: int) -> tuple[float, float, float, int, bool]:
    odd = 0
    for i in range(n - 1, -1, -1):
        if i % 2 == 0:
            continue
        if 3 < i <= 5 and not a > b:
            break
        a, b = b, a + i
        odd += 1
    cells = [a, b, 0.0]
    cells[n % 3], cells[0] = cells[0], cells[n % 3]
    total = 0.0
    for _ in range(2):
        scratch = [0.0] * 5
        scratch[n // 3] += sum(cells)
        total += scratch[n // 3]
    return cells[0], cells[2], total if n > 0 else -inf, odd, any(c < 0 for c in cells)


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(0, 12))
def test_a_routine_means_what_its_python_means(a, b, n):
    assert load(shuffle.function())(a, b, n) == shuffle.source(a, b, n)


@routine
def optional(x: float, *, then: Any = None) -> float:
    if then is None:
        return x
    return then(x)


@routine
def root(x: float) -> float:
    return sqrt(x)


def test_a_fixed_condition_keeps_one_branch():
    assert not any(isinstance(node, If | Call) for node in walk(optional.function().body))
    assert load(optional.function(then=root))(9) == 3


@routine
def endless(x: float) -> float:
    while x:
        x -= 1
    return x


@routine
def retyped(x: float) -> float:
    total = 0
    total += x
    return total


@routine
def leaky(x: float) -> float:
    for i in range(3):
        x += i
    return x + i


@routine  # noqa: RET503
def open_ended(x: float) -> float:
    if x > 0:
        return x


@pytest.mark.parametrize(
    ("bad", "message"),
    [(endless, "While"), (retyped, "expected int"), (leaky, "'i'"), (open_ended, "without a return")],
)
def test_what_is_outside_the_subset_is_refused(bad, message):
    with pytest.raises(RoutineError, match=message):
        bad.function()


def test_nodes_do_not_mix_ints_and_reals():
    with pytest.raises(TypeError):
        apply("+", Variable("x"), integer(1))
    with pytest.raises(TypeError):
        apply("/", integer(1), integer(2))
    assert apply("<", Variable("x"), real(1)).type == "bool"
