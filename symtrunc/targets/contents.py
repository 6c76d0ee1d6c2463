"""The public functions of an exported test, made of those of its kernel."""

from collections.abc import Sequence
from typing import Any

from sympy import Symbol

from symtrunc.derivation.results import Derivation
from symtrunc.kernel.build import build_kernel
from symtrunc.kernel.nodes import Call, Function, Variable
from symtrunc.targets.decision import decision_at_costs
from symtrunc.targets.description import describe
from symtrunc.targets.interface import COSTS, Entry, Interface, Vector, flattened
from symtrunc.targets.rewrite import literal
from symtrunc.targets.runtime import load
lazy from symtrunc.targets.self_test import self_test


def _variables(symbols: Sequence[Any], tag: str) -> tuple[Variable, ...]:
    """Name variables after symbols. The tag keeps those of different purposes apart, and is not printed."""
    return tuple(Variable(f"{symbol.name}#{tag} {i}") for i, symbol in enumerate(symbols))


def interface_of(derivation: Derivation, name: str, arguments: Sequence[Symbol], tested: bool) -> Interface:
    """Return what the file offers. The constants in `arguments` are left open, and the others baked in."""
    problem, statistics = derivation.problem, derivation.statistics
    kernel = build_kernel(derivation, {k: v for k, v in problem.constants.items() if k not in arguments})
    constants, kept = _variables(kernel.constants, "constant"), _variables(kernel.constants, "kept")
    sums = _variables(kernel.layout.symbols, "state")
    observation = _variables(problem.family.observation, "observation")
    (n,), s, m = _variables([statistics.n], "n"), _variables(statistics.s, "s"), _variables(statistics.m, "m")

    def plain(function: Function, *given: Variable | Vector, comment: str = "") -> Entry:
        own = given or _variables(
            function.parameters[: len(function.parameters) - len(constants)], "argument"
        )
        flat = flattened(own)
        call = Call(function, (*flat, *constants))
        return Entry(function.name, comment or function.comment, "plain", (*own, *constants), call)

    entries = [
        Entry(
            "update",
            "Take in one observation.",
            "update",
            (Vector("observation", observation),),
            Call(kernel.update, (*sums, *observation, *kept)),
        ),
        Entry(
            "state_log_lr",
            "The pair (log_lr_0, log_lr_1) of the observations so far, accurate wherever they lie.",
            "read",
            (),
            Call(kernel.state_log_lr, (*sums, *kept)),
        ),
        Entry(
            "decide",
            "The decision so far, at the costs c0 for rejecting H0 and c1 for rejecting H1.",
            "decide",
            COSTS,
            Call(decision_at_costs(kernel), (*sums, *kept, *COSTS)),
        ),
        plain(
            kernel.log_lr,
            n,
            Vector("s", s),
            Vector("m", m),
            comment="The pair (log_lr_0, log_lr_1), from the statistics.",
        ),
        plain(kernel.b),
    ]
    if tested:
        comment = "The number of values that differ from mpmath's, on fixed samples: 0 if all is well."
        entries.append(Entry("self_test", comment, "plain", (), Call(self_test(derivation, kernel), ())))
    first = [literal(value) for value in load(kernel.init)()]
    return Interface(
        name,
        problem.title or "A sequential test",
        describe(derivation, kernel.constants),
        observation,
        constants,
        dict(zip((*sums, *kept), (*first, *constants), strict=True)),
        tuple(entries),
    )
