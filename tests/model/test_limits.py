"""Oversized input is refused in a process whose memory and CPU time are capped."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import reduce

import sympy as sp

from symtrunc import Family, Problem
from symtrunc.errors import LimitError
from symtrunc.model.problem_file import loads

FILE = """
[family]
observation = "x"
parameters = {parameters}
density = "exp(a*x - x**2)*({density})"
[test]
H0 = "{H0}"
H1 = "a >= 1"
assume = "{assume}"
[constants]
k = {k}
"""
DEFAULTS = {"parameters": '["a"]', "density": "1", "H0": "a <= 0", "assume": "k > 0", "k": "1"}
OVERSIZED = [
    {"density": "9**9**9**9"},
    {"density": "(" * 500 + "x" + ")" * 500},
    {"density": "-" * 1500 + "x"},
    {"density": "x**" * 900 + "x"},
    {"density": "x+" * 5000 + "x"},
    {"density": "1" * 5000},
    {"density": "1e999999999"},
    {"density": "(2*x)**10**9"},
    {"density": "2**(x + 10**100)"},
    {"density": "exp(10**100*log(2))"},
    {"density": "exp(exp(exp(100)))"},
    {"density": "lowergamma(E, -oo)"},
    {"H0": "a <= 0.5**1e-300"},
    {"k": '"24**0.6234567891"'},
    {"density": "factorial(10**9)"},
    {"density": "binomial(10**9, 10**8)"},
    {"density": "exp((a + x + k + 1)**90)"},
    {"density": "exp(((a + x)**50 + 1)**50)"},
    {"H0": "(a + k + log(a) + 1)**99 <= 0"},
    {"H0": " and ".join(f"(a < {i} or a*k > {i})" for i in range(40))},
    {"H0": " + ".join(f"abs(a - {i})" for i in range(40)) + " <= 1"},
    {"assume": "9**k > 2", "k": "1e300"},
    {"k": "1e999999999"},
    {"k": "9" * 5000},
    {"k": "[" * 5000},
    {"k": "{" + "a." * 40_000 + "a = 1}"},
    {"k": "1 #" + "." * 200_000},
    {"parameters": ["a", *(f"p{i}" for i in range(20))]},
]


def from_python():
    x, a = sp.symbols("x a")
    deep = reduce(lambda inner, _: sp.sin(inner, evaluate=False), range(3000), x)
    yield lambda: Family(x, Y={a: deep})
    yield lambda: Family(x, Y={a: sp.Pow(9, 10**12, evaluate=False)})
    yield lambda: Family(x, density=sp.exp((a + x) ** 900))
    yield lambda: Problem(Family(x, Y={a: x}), a <= 0, a >= 1, constants={"k": 10**5000})


def accepted_under_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    loads(FILE.format(**DEFAULTS))
    attempts = [lambda changes=changes: loads(FILE.format(**DEFAULTS | changes)) for changes in OVERSIZED]
    accepted = []
    for index, attempt in enumerate([*attempts, *from_python()]):
        try:
            attempt()
        except LimitError:
            continue
        accepted.append(index)
    return accepted


def test_oversized_input_is_refused():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(accepted_under_caps).result() == []


def test_large_but_real_problems_are_within_the_limits():
    family = Family(
        "x", density="binomial(5000, x)*p**x*(1 - p)**(5000 - x)", support="0 <= x <= 5000", integers="x"
    )
    problem = Problem(family, "(1 - p)**100 >= 0.95", "p >= 1e-300 + 10**(-812.345678/400)")
    assert list(problem.family.Y.values()) == list(family.observation)
