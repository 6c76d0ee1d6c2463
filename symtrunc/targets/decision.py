"""The decision of an exported test: it takes costs, and gives an outcome in the language's own terms."""

from dataclasses import replace
from typing import Any

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import (
    Assign,
    Call,
    Function,
    If,
    Number,
    Return,
    Variable,
    apply,
    integer,
    real,
    walk,
)
from symtrunc.kernel.status import Status
from symtrunc.targets.interface import COSTS, OUTCOME
from symtrunc.targets.tidy import mapped, substituted


def decision_at_costs(kernel: Kernel) -> Function:
    """Return the kernel's decision as a function of the state, the constants and the two costs."""
    decision, size = kernel.decision, len(kernel.layout.symbols)
    thresholds = decision.parameters[size : size + 2]
    in_range = [apply("and", apply("<", real(0), c), apply("<", c, real(1))) for c in COSTS]
    names = {
        target: Variable(f"log_lr{i}#decision")
        for node in walk(decision.body)
        if isinstance(node, Assign) and len(node.targets) == 2
        for i, target in enumerate(node.targets)
        if isinstance(target, Variable)
    }
    body = (
        If(apply("not", apply("and", *in_range)), (Return((integer(Status.INVALID),)),)),
        *(Assign((t,), apply("neg", apply("log", c))) for t, c in zip(thresholds, COSTS, strict=True)),
        *mapped(substituted(decision.body, names), _status_alone),
    )
    parameters = (*(parameter for parameter in decision.parameters if parameter not in thresholds), *COSTS)
    return _in_outcomes(Function("decide", parameters, ("int",), body, "The decision at costs c0 and c1."))


def _status_alone(node: Any) -> Any:
    return Return(node.values[:1]) if isinstance(node, Return) else node


def _in_outcomes(function: Function) -> Function:
    """Retype a function whose ints are all status codes, and likewise those that it gets a code from."""

    def retyped(node: Any) -> Any:
        match node:
            case Number(_, "int") | Variable(_, "int"):
                return replace(node, type=OUTCOME)
            case Call(callee, arguments) if callee.results == ("int",):
                return Call(_in_outcomes(callee), arguments)
        return node

    return replace(function, results=(OUTCOME,), body=mapped(function.body, retyped))
