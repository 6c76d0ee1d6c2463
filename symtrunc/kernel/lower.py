"""Lower SymPy expressions to a kernel Function."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.kernel import solvers, special, totals
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.nodes import Function, Variable
from symtrunc.kernel.schedule import schedule
from symtrunc.kernel.translate import Inputs, Translator
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Lowering:
    """Lowers for doubles or, with `any_precision`, for mpmath, where no constant or series is cut short."""

    any_precision: bool = False

    def function(
        self, name: str, parameters: Sequence[Symbol], results: Sequence[Expr | Boolean]
    ) -> Function:
        """Return a Function of reals that gives a real for each expression and a bool for each condition."""
        graph, facts = Graph(), Facts()
        leaves = declare(graph, parameters)
        translator = Translator(Inputs(graph, leaves, any_precision=self.any_precision))
        values = [
            translator.value(result, facts)
            if isinstance(result, Expr)
            else translator.condition(result, facts)
            for result in self.with_routines([sp.sympify(result) for result in results])
        ]
        return schedule(graph, name, list(leaves.values()), graph.join(*values))

    def with_routines(self, expressions: Sequence[Expr]) -> Sequence[Expr]:
        """Replace roots, integrals, sums and special functions by calls of the routines that compute them."""
        for replace in (solvers.replace_roots, totals.replace_totals, special.replace_special):
            expressions = replace(expressions, self)
        return expressions


def declare(graph: Graph, symbols: Sequence[Symbol]) -> dict[Symbol, Value]:
    """Return a real variable for each symbol. Symbols that print alike get different names."""
    names: dict[Symbol, str] = {}
    for symbol in symbols:
        name = symbol.name
        while name in names.values():
            name += "_"
        names[symbol] = name
    return {symbol: graph.leaf(Variable(name)) for symbol, name in names.items()}
