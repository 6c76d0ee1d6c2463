"""Spans whose edges are roots. The statistic's line is split where the gap turns."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
import sympy as sp
from sympy import Expr
from sympy.core.relational import Relational

from symtrunc.boundary.probes import Array, Probes
from symtrunc.boundary.results import LEVEL, Edge, Spans, joined
from symtrunc.derivation.algebra import is_undefined
from symtrunc.derivation.implicit import Crossing, Implicit
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.solving import zero_of
from symtrunc.derivation.tasks import Declined
from symtrunc.model.conditions import pieces
from symtrunc.symbolic.factoring import size
from symtrunc.symbolic.facts import slack_of

_MOST_TURNS = 4
_MOST_CANDIDATES = 10


def root_spans(probes: Probes, hypothesis: int) -> Spans:
    """Return the spans of a hypothesis, or raise Declined if the probes show no one pattern of turns."""
    chart = probes.gauge.chart
    gap = chart.gaps[hypothesis]
    trends = probes.trends(hypothesis)
    if not trends and gap.parts.has(chart.statistic):
        raise Declined  # it moves somewhere that no probe has reached
    turns, first = ([], max(trends, default=1)) if len(trends) < 2 else _turns(probes, hypothesis)
    lowest, highest = chart.ends
    turns = [_between(turn, lowest, highest) for turn in turns]
    whole = {chart.statistic: sp.floor(chart.statistic)} if chart.statistic in chart.whole else {}
    excess = gap.formula(chart.within_ends, less=LEVEL).xreplace(whole)
    edges = []
    for index, (lower, upper) in enumerate(pairwise([lowest, *turns, highest])):
        side = first * (-1) ** index
        root = _crossing(side * excess, probes, lower, upper)
        if whole:  # the excess steps at a whole number
            root = sp.floor(root + sp.S.Half) - (1 if side < 0 else 0)
        if side > 0 and index > 0:
            root = sp.Max(lower, root, evaluate=False)
        elif side < 0 and index < len(turns):
            root = sp.Min(upper, root, evaluate=False)
        edges.append((side, Edge(root, gap.ruled_out != sp.false and not whole)))
    return joined(edges)


def _between(value: Expr, lower: Expr, upper: Expr) -> Expr:
    value = value if lower.is_infinite else sp.Max(lower, value, evaluate=False)
    return value if upper.is_infinite else sp.Min(upper, value, evaluate=False)


def _crossing(rising: Expr, probes: Probes, lower: Expr, upper: Expr) -> Expr:
    finite = [end for end in (lower, upper) if not end.is_infinite]
    return Crossing(rising, probes.gauge.chart.statistic, lower, upper, sp.Add(*finite) / max(len(finite), 1))


def _turns(probes: Probes, hypothesis: int) -> tuple[list[Expr], int]:
    """Return the fewest points between which the gap is monotone on every line, and its first trend."""
    known: dict[Expr, Array] = {}
    for turn in _candidates(probes, hypothesis):
        known[turn] = probes.at(turn)[0] if not turn.has(Crossing) else _once_a_line(probes, turn)
        others = [each for each in known if each != turn]
        for chosen in (each for count in range(_MOST_TURNS) for each in combinations(others, count)):
            turns = sorted([turn, *chosen], key=lambda each: np.median(np.clip(known[each], -1e300, 1e300)))
            ends = list(pairwise([np.array(-np.inf), *(known[each] for each in turns), np.array(np.inf)]))
            if not all(np.all(lower <= upper) for lower, upper in ends):
                continue
            inside = (probes.only((a <= probes.statistic) & (probes.statistic <= b)) for a, b in ends)
            trends = [each.trends(hypothesis) for each in inside]
            for first in (1, -1):
                if all(found == {first * (-1) ** index} for index, found in enumerate(trends)):
                    return turns, first
    raise Declined


def _once_a_line(probes: Probes, value: Expr) -> Array:
    starts = np.diff(probes.line, prepend=-1) != 0
    return np.asarray(probes.only(starts).at(value)[0][np.cumsum(starts) - 1])


def _candidates(probes: Probes, hypothesis: int) -> Iterator[Expr]:
    """Yield where the gap changes its case, and where the estimate meets or nears the hypothesis's edge."""
    chart = probes.gauge.chart
    gap, problem, u = chart.gaps[hypothesis], chart.derivation.problem, chart.statistic
    relations = sp.Tuple(gap.ruled_out, *(condition for _, condition in gap.cases))
    slacks = [slack_of(each) for each in _outer_relations(relations)]
    slacks += [
        chart.charted(slack_of(relation).xreplace(case.point))
        for case in chart.derivation.sups[0].cases[:1]
        for piece in pieces((problem.H0, problem.H1)[hypothesis])
        for relation in piece
    ]
    moving = {each for each in slacks if each.has(u) and not each.has(*problem.family.parameters)}
    zeros = []
    for slack in sorted(moving, key=lambda each: (size(each), str(each)))[:_MOST_CANDIDATES]:
        if is_undefined(slack):
            continue
        if not slack.has(Implicit) and (zero := zero_of(slack, u, chart.facts)):
            zeros.append(zero.value)
            yield zero.value
            continue
        if not slack.has(Implicit, LogTotal) and (vertex := zero_of(slack.diff(u), u, chart.facts)):
            yield vertex.value
        signs = np.sign(probes.at(slack)[0])
        changes = set(np.sign(np.diff(signs))[np.diff(probes.line) == 0]) & {1, -1}
        if len(changes) == 1:
            yield _crossing(int(changes.pop()) * slack, probes, *chart.ends)
    # Between two points at which the data begin to rule a hypothesis out, any point will do.
    yield from ((first + second) / 2 for first, second in combinations(zeros[:4], 2))


def _outer_relations(node: sp.Basic) -> set[Relational]:
    if isinstance(node, Relational):
        return {node}
    return set().union(*map(_outer_relations, node.args))
