"""Every target faces the same jobs, in one start of its toolchain."""

import itertools
import math
from dataclasses import replace
from functools import cache
from math import inf, nan
from types import FunctionType

import mpmath
import numpy as np
import pytest
import sympy as sp

import symtrunc as st
from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Call, Function, Return, Variable, apply, real
from symtrunc.kernel.routine import routine
from symtrunc.targets.contents import interface_of
from symtrunc.targets.export import TARGETS
from symtrunc.targets.interface import Entry
from tests.reference import ANSWERS, shape_of
from tests.targets.operations import EDGES, OPERATIONS, applied, arity
from tests.targets.toolchains import TOOLCHAINS

PROBLEMS = [
    "uniform-midrange",
    "uniform-unit-width",
    "normal-t-offset",
    "poisson",
    "bernoulli-ab",
    "german-tank",
    "gamma-shape",
    "truncated-exponential",
    "truncated-normal",
    "quartic-tilt",
]
TOLERANCE = {"closed-form": 1e-10, "implicit": 1e-8, "numeric": 1e-8}
TITLE = (
    "\"\"\"''' coding: rot13 */ /* ??/\n"
    "error\r\nerror\u2028error\u2029error\x85error\x0cerror\x00\x1a\u202e\n"
    "%{\n#=\n%}\n" + "x" * 90 + "\\ " + "y" * 88 + '??/ \\N \\u Größe "\\'
)


def rows_of(data):
    return [row if isinstance(row, list) else [row] for row in data]


def feed(data, *constants):
    return [("init", *constants), *(("update", *row) for row in rows_of(data))]


def statistics_of(name, data):
    """The statistics from their definition, rounded once."""
    problem = shape_of(name).problem
    family = problem.family
    with mpmath.workdps(40):
        rows = [list(map(mpmath.mpf, row)) for row in rows_of(data)]
        terms = [
            sp.sympify(term).subs(problem.constants) for term in (*family.Y.values(), *family.T.values())
        ]
        columns = list(
            zip(*itertools.starmap(sp.lambdify(family.observation, terms, "mpmath"), rows), strict=True)
        )
        means = [mpmath.fsum(column) / len(rows) for column in columns[: len(family.Y)]]
        return [len(rows), *map(float, means), *(float(max(column)) for column in columns[len(family.Y) :])]


def near(texts, method):
    def allowed(value):
        error = TOLERANCE[method] * (1 + value)
        return min(error, 1e-6 * value + 1e-24) if method == "closed-form" else error

    return [v if v == inf else pytest.approx(v, abs=allowed(v), rel=0) for v in map(float, texts)]


def reference_job(name):
    """Return the interface, the script and the expected lines for a reference problem."""
    script, expected, answer = [], [], ANSWERS[name]
    for sample in answer["samples"]:
        script += [*feed(sample["data"]), ("state_log_lr",)]
        expected.append(near(sample["log_lr"], answer["method"]))
        if not sample.get("hard"):
            script.append(("log_lr", *statistics_of(name, sample["data"])))
            expected.append(expected[-1])
    return interface_of(shape_of(name).derivation, name, [], False), script, expected


def exactly(*values):
    return pytest.approx(list(values), rel=1e-14, abs=0, nan_ok=True)


def checked(interface, *steps):
    """A job from steps, each of which is followed by what it should print, if it prints."""
    script = [step for step in steps if isinstance(step, tuple)]
    return interface, script, [step for step in steps if not isinstance(step, tuple)]


def outcomes_job():
    """Section 7 with g0 = 0, g1 = 1/2, V = 4: log_lr_1 = n·log(1 + 2·(1/2 - midrange)/range)."""
    interface = interface_of(shape_of("uniform-midrange").derivation, "outcomes", [], False)
    decide, read = ("decide", 1e-3, 1e-3), ("state_log_lr",)
    return checked(
        replace(interface, title=TITLE),
        *(*feed([]), read, exactly(nan, nan), decide, "continue"),
        *(*feed([0.25, 0.25]), read, exactly(nan, nan), decide, "continue"),
        *(*feed([-1, 1]), read, exactly(0, 2 * math.log(1.5)), decide, "continue"),
        *(("decide", 1e-3, 0.5), "H0", ("decide", 0.5, 1e-3), "continue"),
        *(("decide", 0, 0.5), "invalid", ("decide", 0.5, 1), "invalid", ("decide", nan, 0.5), "invalid"),
        *(*feed([2.5]), read, exactly(inf, nan), decide, "H1"),
        *(*feed([-3, 3]), read, exactly(nan, nan), decide, "impossible"),
        *(*feed([0, nan, 1]), decide, "invalid"),
        *(("b", 1, 2), exactly(math.log(3)), ("b", 1, -2), exactly(nan)),
        *(("usage", [[-0.25], [0.25], [0.0]] * 3 + [[9.0]]), "H0"),
    )


def names_job():
    """Uniform on (0, θ), in names that are reserved, not ASCII, or equal but for case."""
    x, theta, low, high, top, gap = sp.symbols("end θ₀ v V NAN _if")
    family = st.Family(x, density=1 / theta, support=(x >= 0) & (x <= theta), parameters=[theta])
    problem = st.Problem(
        family,
        H0=theta <= low,
        H1=sp.Eq(theta, high + gap),
        prior_support=theta <= top,
        assume=(low > 0) & (low < high) & (gap >= 0) & (high + gap < top),
    )
    read, constants = ("state_log_lr",), (9, 1.5, 0.5, 1)  # in order of name
    return checked(
        interface_of(st.derive(problem).derivation, "while", [], False),
        *(*feed([0.5, 0.25], *constants), read, exactly(0, 2 * math.log(4))),
        *(*feed([3], *constants), read, exactly(inf, inf), ("decide", 0.1, 0.1), "neither"),
        *(*feed([-1], *constants), ("decide", 0.1, 0.1), "invalid"),
        *(("log_lr", 10, 1.25, *constants), exactly(inf, 10 * math.log(1.6))),
        *(("log_lr", 10, 1.25, 9, 1.5, 0.5, 7), exactly(nan, nan)),
        *(("b", 2, *constants), exactly(math.log(2))),
    )


def pairs_job():
    interface = interface_of(shape_of("bernoulli-ab").derivation, "pairs", [], False)
    sample = max(ANSWERS["bernoulli-ab"]["samples"], key=lambda s: float(s["log_lr"][0]) / len(s["data"]))
    return checked(interface, ("usage", sample["data"] * 20), "H1")


STEPS = (0.5, -2, 1e-320, 1e300)


@routine
def ordered(x: float, y: float) -> tuple[float, float, bool]:
    return min(x, y), max(x, y), x < y


@routine
def wander(x: float, y: float) -> tuple[float, float, float, float]:
    """Integer arithmetic, every kind of loop, and guards in front of indices."""
    n, total = int(x), 0.0
    cells = [y] * 5
    for i in range(n, 0, -2):
        if i % 3 == 0:
            continue
        if i < 4 and STEPS[i] > 0:
            total += STEPS[i] * 1e-300
        place = 2 * i // 5 % 5
        cells[place] += i / 2 - -y
    for i in range(1, n, 3):
        n -= 1
        for j in range(min(i, 2), max(abs(n - 9), 1)):
            last = j
            if (j > 3) == (y > 0):
                break
        if i > 1 and i < 5 and n > 99:
            total += last
    for _ in range(2):
        x, y, swapped = ordered(y - 1, x)
        total = total - (x - y) if swapped or (n < 4 and STEPS[n] < 0) else total / (x * y)
    return total, sum(cells), n, -((y - x) ** 3) + 2 ** (-x)


def nodes_job():
    """Each operation at the edges, against NumPy; and a routine, against Python running its source."""
    x, y = Variable("x"), Variable("y")
    groups = [list(OPERATIONS)[start::3] for start in range(3)]
    constants = [apply("log", real(0)), apply("/", real(0), real(0)), apply("exp", real(-800)), real("1e999")]
    constants += [nodes.PI, nodes.EPSILON, apply("sqrt", real(2)), apply("/", x, real(0))]
    results = {f"group{i}": [applied(name, x, y) for name in group] for i, group in enumerate(groups)}
    functions = [
        Function(name, (x, y), ("real",) * len(values), (Return(tuple(values)),))
        for name, values in {**results, "literals": constants}.items()
    ]
    entries = [Entry(f.name, "", "plain", (x, y), Call(f, (x, y))) for f in (*functions, wander.function())]
    interface = interface_of(shape_of("uniform-midrange").derivation, "operations", [], False)
    steps = [("literals", -1, 0), exactly(-inf, nan, 0, inf, math.pi, 2**-52, math.sqrt(2), -inf)]
    for point, (i, group) in itertools.product(itertools.product(EDGES, repeat=2), enumerate(groups)):
        with np.errstate(all="ignore"):
            steps += [
                (f"group{i}", *point),
                exactly(*(float(OPERATIONS[o](*point[: arity(o)])) for o in group)),
            ]
    in_python = FunctionType(wander.source.__code__, {"STEPS": STEPS, "ordered": ordered.source})
    for point in itertools.product([0.5, 1.5, 3.0, 7.0, 11.0], [-2.5, 0.75]):
        steps += [("wander", *point), exactly(*in_python(*point))]
    return checked(replace(interface, entries=(*interface.entries, *entries)), *steps)


SPECIAL = {"outcomes": outcomes_job, "names": names_job, "pairs": pairs_job, "nodes": nodes_job}


@cache
def jobs():
    return {name: reference_job(name) for name in PROBLEMS} | {name: make() for name, make in SPECIAL.items()}


@pytest.mark.parametrize("language", TARGETS)
def test_a_target_gives_the_reference_values(language, tmp_path):
    printed = TOOLCHAINS[language].run([job[:2] for job in jobs().values()], tmp_path)
    wrong = [
        f"{name}: {step} gave {got}, not {want}"
        for (name, (_, script, expected)), lines in zip(jobs().items(), printed, strict=True)
        for step, got, want in zip(
            (s for s in script if s[0] not in ("init", "update")), lines, expected, strict=True
        )
        if got != want
    ]
    assert not wrong, "\n".join(wrong)
