"""An exported test, with its boundary as one more function."""

from dataclasses import replace

from symtrunc.boundary.numeric import edge_function
from symtrunc.errors import ArgumentError
from symtrunc.kernel.nodes import Call, Variable
from symtrunc.targets.contents import interface_of
from symtrunc.targets.export import target_for
from symtrunc.targets.interface import COSTS, Entry, Interface
lazy from symtrunc.boundary.front import Boundary


def export(boundary: Boundary, language: str, name: str) -> str:
    return target_for(language)(interface_with(boundary, name)).source()


def interface_with(boundary: Boundary, name: str) -> Interface:
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"The name of an export is some text, such as 'midrange', not {name!r}.")
    # The shape of the boundary was found at the constants' values, so none is left open.
    boundary.derivation.problem.require_values()
    interface = interface_of(boundary.derivation, name, [], False)
    arguments = (*(Variable(f"{each}#boundary") for each in (boundary.n, *boundary.given)), *COSTS)
    call = Call(edge_function(boundary.solution.gauge, boundary.solution.spans), arguments)
    entry = Entry("boundary", _comment(boundary), "plain", arguments, call)
    return replace(interface, entries=(*interface.entries, entry))


def _comment(boundary: Boundary) -> str:
    u, spreads = boundary.statistic, boundary.derivation.statistics.spreads
    spans: dict[tuple[int, int], list[str]] = {}
    for index, column in enumerate(boundary.columns, 1):
        spans.setdefault(column[:2], []).append(f"{u} {column.relation} e{index}")
    rules = [f"reject H{hypothesis} if {' and '.join(parts)}" for (hypothesis, _), parts in spans.items()]
    definitions = boundary.definitions | {spread.symbol: spread.definition for spread in spreads}
    where = ", ".join(f"{symbol} = {value}" for symbol, value in definitions.items())
    edges = ", ".join(f"e{index + 1}" for index in range(len(boundary.columns)))
    return (
        f"The edges ({edges}) at n observations and the costs c0 and c1: {'; '.join(rules)}. "
        f"{f'Here {where}. ' * bool(where)}An infinite edge is out of reach or always passed. NaN is for "
        "arguments that no sample with a bounded likelihood has, and for a root that was not found."
    )
