"""What solving for a statistic returns. Edges are in `LEVEL`, which stands for log(1/c)/n."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

LEVEL = sp.Dummy("k", real=True)


@dataclass(frozen=True)
class Edge:
    """One end of a span. It is `strict` if it may be where the data begin to rule the hypothesis out."""

    value: Expr
    strict: bool = False


@dataclass(frozen=True)
class Span:
    """An interval of the statistic in which a hypothesis is rejected. None is no end on that side."""

    lower: Edge | None
    upper: Edge | None

    @property
    def edges(self) -> list[tuple[int, Edge]]:
        """Each end, after the direction in which the span lies from it."""
        return [(side, edge) for side, edge in ((1, self.lower), (-1, self.upper)) if edge]

    def condition(self, statistic: Symbol) -> Boolean:
        heads = {(1, False): sp.Ge, (1, True): sp.Gt, (-1, False): sp.Le, (-1, True): sp.Lt}
        return sp.And(
            *(heads[side, edge.strict](statistic, edge.value, evaluate=False) for side, edge in self.edges)
        )


type Spans = tuple[Span, ...]


def joined(edges: Iterable[tuple[int, Edge]]) -> Spans:
    """Pair up edges that come from left to right, and at which the gap rises (1) and falls (-1) in turn."""
    spans: list[Span] = []
    for side, edge in edges:
        if side > 0:
            spans.append(Span(edge, None))
        else:
            spans.append(Span(spans.pop().lower if spans else None, edge))
    return tuple(spans)
