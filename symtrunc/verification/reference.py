"""The sups of the log-likelihood, by a search that starts from the declaration alone."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from symtrunc.errors import ConvergenceError, DataError
from symtrunc.model.problem import Problem
from symtrunc.verification.arithmetic import Arithmetic, Number, Point, Unverifiable
from symtrunc.verification.ascent import Objective, Summit, ascend
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.region import Compiled, Constraint, Region
from symtrunc.verification.relations import Relation, intersect, pieces

# The log-likelihood of one sample, per observation, in either arithmetic.
Likelihood = Callable[[Arithmetic], Objective]
# A relation, and the observation at which it is taken if it comes from the support.
type Bound = tuple[Relation, tuple[float, ...]]
type Piece = tuple[Bound, ...]

NOWHERE = Summit(-math.inf, 0, (), is_settled=True)
_CLOUD_SIZE = 10  # for each parameter
_MOVED_FOR_A_CLIMB = 5
_TOO_NOISY = 1e-7
_SUNK = 20
_LARGEST_DATUM = 1e20
_height = attrgetter("value")


def reference_log_lr(problem: Problem, data: Any, dps: int = 30) -> tuple[Any, Any]:
    """Return (log_lr_0, log_lr_1) of a sample as mpmath numbers, with no use of a derivation.

    The declared density is normalised by quadrature, and each sup is found by a search from many starts.
    A sup that is attained comes to about `dps` digits, and one that is only a limit to fewer. As in a
    `Rule`, a hypothesis that the data rule out gives inf, and an unbounded likelihood otherwise NaN.
    """
    try:
        with np.errstate(all="ignore"):
            declaration = Declaration(problem.with_real_symbols(), dps)
            rows = _as_rows(data, len(declaration.coordinates))
            search = Search(Sets(declaration), rows, _by_quadrature(declaration, rows))
            summits = [search.sup(index, dps) for index in range(3)]
            if any(abs(summit.value) < math.inf and summit.noise > _TOO_NOISY for summit in summits):
                raise Unverifiable("rounding or quadrature error swamps the likelihood")
    except Unverifiable as reason:
        raise ConvergenceError(f"No reference value can be computed: {reason}.") from None
    sups = [summit.value for summit in summits]
    if max(sups) == -math.inf:
        raise DataError("No parameter in the prior's support was found under which these data are possible.")
    first, second = (mpmath.mp.make_mpf(declaration.precise.number(v)._mpf_) for v in gaps(sups, len(rows)))
    return first, second


def gaps(sups: Sequence[Number], n: int) -> list[Number]:
    """log_lr from the three sups."""
    top = max(sups)
    if top == -math.inf:
        return [math.nan, math.nan]
    return [
        math.inf if sup == -math.inf else math.nan if top == math.inf else n * (top - sup) for sup in sups[1:]
    ]


def is_within_reach(data: Number) -> bool:
    """Whether the data are of sizes at which the search can be trusted."""
    return bool(((data == 0) | ((abs(data) >= 1 / _LARGEST_DATUM) & (abs(data) <= _LARGEST_DATUM))).all())


def _as_rows(data: Any, width: int) -> Number:
    try:
        rows = np.asarray(data, dtype=float).reshape(len(data), width)
    except TypeError, ValueError:
        raise DataError(f"The data must be a list of observations, each of {width} number(s).") from None
    if not len(rows) or not np.isfinite(rows).all():
        raise DataError("The data must hold at least one observation, and only finite numbers.")
    if not is_within_reach(rows):
        raise Unverifiable(
            f"the search needs data of size {1 / _LARGEST_DATUM:g} to {_LARGEST_DATUM:g}, or 0"
        )
    return rows


def _by_quadrature(declaration: Declaration, data: Number) -> Likelihood:
    distribution = declaration.distribution
    distinct, counts = np.unique(data, axis=0, return_counts=True)

    def likelihood(arithmetic: Arithmetic) -> Objective:
        functions = [declaration.function(t, arithmetic) for t in sp.Add.make_args(distribution.log_kernel)]
        columns, shares = arithmetic.array(distinct.T), arithmetic.array(counts) / len(data)

        def objective(point: Point) -> tuple[Number, Number]:
            mass = distribution.mass(point, arithmetic, min(arithmetic.digits - 1, declaration.dps + 8))
            if mass.log == -math.inf:  # the support has shrunk on to the data
                return math.inf, 0
            terms = np.stack(
                [arithmetic.elementwise(lambda *x, f=f: f([*point, *x]), *columns) for f in functions]
            )
            value = (terms * shares).sum() - mass.log
            noise = (abs(terms) * shares).sum() * 4 * arithmetic.epsilon + mass.error
            return (value, noise) if abs(value) + noise < math.inf and mass.error < 1e-3 else (-math.inf, 0)

        return objective

    return likelihood


class Sets:
    """The pieces of W, W ∩ H0 and W ∩ H1 within the parameter space, and of the support."""

    def __init__(self, declaration: Declaration, domain: Any = sp.true) -> None:
        self.declaration, problem = declaration, declaration.problem
        space = problem.family.parameter_space & domain & problem.prior_support
        overall = pieces(declaration.bind(space))
        self.pieces = [
            overall,
            *(intersect(overall, pieces(declaration.bind(h))) for h in (problem.H0, problem.H1)),
        ]
        self._support = [tuple(map(self._closed, piece)) for piece in pieces(declaration.support)]
        self._compiled = cache(self._compile)

    def _closed(self, relation: Relation) -> Relation:
        """A continuous datum at the end of its support is possible, in the limit."""
        return (
            Relation(relation.slack, ">=") if relation.kind == ">" and self._has_play(relation) else relation
        )

    def _has_play(self, relation: Relation) -> bool:
        counted = self.declaration.problem.family.integers & {*self.declaration.coordinates}
        return relation.kind != "==" and not relation.slack.has(*counted)

    def loosened(self, piece: Sequence[Bound], probes: Sequence[Point]) -> Piece:
        """Sets are closed, so a datum on an open edge of one does not rule it out: give the support play."""
        quick = self.declaration.quick
        loose = tuple((Relation(r.slack, "≳") if x and self._has_play(r) else r, x) for r, x in piece)
        return tuple(piece) if loose == piece or any(map(self.region(piece, quick).enter, probes)) else loose

    def _compile(self, relation: Relation, arithmetic: Arithmetic) -> Compiled:
        return Compiled.of(relation, self.declaration.symbols, len(self.declaration.parameters), arithmetic)

    def region(self, piece: Sequence[Bound], arithmetic: Arithmetic) -> Region:
        constraints = [
            Constraint(self._compiled(relation, arithmetic), [arithmetic.number(x) for x in observation])
            for relation, observation in piece
        ]
        return Region(arithmetic, constraints, self.declaration.whole)

    def allowed(self, data: Number, probes: Sequence[Point]) -> list[Piece]:
        """The pieces of the set of parameters whose support holds the data."""
        declaration, unions = self.declaration, []
        for row in dict.fromkeys(map(tuple, data.tolist())):
            union = []
            for piece in self._support:
                fixed = [(r, row) for r in piece if not r.slack.has(*declaration.parameters)]
                if not self.region(fixed, declaration.precise).violated([0] * len(declaration.parameters)):
                    union.append(tuple((r, row) for r in piece if (r, row) not in fixed))
            if len(union) > 1:  # |x| >= θ has an arm that no θ > 0 takes, and such arms would multiply
                union = [piece for piece in union if self._is_open_to(piece, probes)] or union
            unions.append(union)
        found: list[Piece] = [()]
        for union in unions:
            found = intersect(found, union)
            if len(found) > 1:
                found = list(dict.fromkeys(self._tightest(piece, probes) for piece in found))
        return [self._tightest(piece, probes) for piece in found]

    def _is_open_to(self, piece: Sequence[Bound], probes: Sequence[Point]) -> bool:
        """Whether some parameter in the prior's support is found to meet these bounds."""
        both = ((*((r, ()) for r in own), *piece) for own in self.pieces[0])
        return any(any(map(self.region(each, self.declaration.quick).enter, probes)) for each in both)

    def _tightest(self, piece: Sequence[Bound], probes: Sequence[Point]) -> Piece:
        """Of the observations at which a relation is taken, those that leave it least slack somewhere."""
        precise = self.declaration.precise
        region, kept = self.region(piece, precise), set()
        for probe in probes:
            point = [precise.number(value) for value in probe]
            least: dict[Relation, tuple[Number, int]] = {}
            for k, (relation, _) in enumerate(piece):
                if (slack := region.slack(k, point)[0]) < least.get(relation, (math.inf,))[0]:
                    least[relation] = slack, k
            kept |= {k for _, k in least.values()}
        ranked = {piece[k][0] for k in kept}
        return tuple(b for k, b in enumerate(piece) if k in kept or b[0] not in ranked or b[0].kind == "==")


def _is_loose(piece: Sequence[Bound]) -> bool:
    return any(relation.kind == "≳" for relation, _ in piece)


class Search:
    """The three sups for one sample."""

    def __init__(
        self, sets: Sets, data: Number, likelihood: Likelihood, starts: Sequence[Point] = ()
    ) -> None:
        self._sets, self._declaration = sets, sets.declaration
        self._likelihood = cache(likelihood)
        self._random = np.random.default_rng(0)
        self._data = data
        self._cloud = [*starts, *self._scatter(_CLOUD_SIZE * len(self._declaration.parameters))]
        allowed = sets.allowed(data, self._cloud[:4])
        self._pieces = [
            [
                sets.loosened(piece, self._cloud[:3])
                for piece in intersect([tuple((r, ()) for r in p) for p in union], allowed)
            ]
            for union in sets.pieces
        ]
        self._found: dict[Any, Summit] = {}
        self._overall: dict[Arithmetic, Summit] = {}

    def _scatter(self, count: int) -> list[Point]:
        """Points whose coordinates are on the scales of the data, of the constants and of 1."""
        data, random = self._data, self._random
        spreads = np.ptp(data, axis=0)
        spreads = np.where(spreads > 0, spreads, 1)
        centres = [0, 0, 0, *data.mean(axis=0), *data.min(axis=0), *data.max(axis=0), *-data.min(axis=0)]
        centres += [float(value) for value in self._declaration.problem.constants.values()][:3]
        shape = count, len(self._declaration.parameters)
        scales = random.choice([1, 0.3, *spreads, *1 / spreads], shape) * random.lognormal(-0.5, 1, shape)
        return list(map(list, random.choice(centres, shape) + scales * random.choice([1, 1, -1], shape)))

    def sup(self, index: int, digits: int | None = None, enough: float = math.inf) -> Summit:
        """The sup over W (index 0) or W ∩ H_(index - 1), in float64 or polished to some digits.

        A rise of `enough` beyond what float64 could reach is taken to show that there is no bound.
        """
        arithmetic = self._declaration.precise if digits else self._declaration.quick
        overall = self._overall.get(arithmetic, NOWHERE)
        if index and abs(overall.value) < math.inf:
            point = [arithmetic.number(value) for value in overall.point]
            if any(not self._sets.region(piece, arithmetic).violated(point) for piece in self._pieces[index]):
                return overall
        summits = {piece: self._summit(piece, enough) for piece in self._pieces[index]}
        if digits:
            top = max([NOWHERE, *summits.values()], key=_height).value
            least = top - 1e-5 * (1 + abs(top)) if top < math.inf else -math.inf
            rivals = (piece for piece, summit in summits.items() if summit.point and summit.value >= least)
            summits = {piece: self._confirmed(piece, summits[piece], digits, enough) for piece in rivals}
        best = max([NOWHERE, *summits.values()], key=_height)
        if not index:
            self._overall[arithmetic] = best
        return best

    def _confirmed(self, piece: Piece, rough: Summit, digits: int, enough: float) -> Summit:
        """The summit in mpmath. If it is far lower there, only rounding let it in, as in 2^1e-20 ≤ 1."""
        if rough.value == math.inf and _is_loose(piece):
            return rough
        fine = self._polish(piece, rough.point, digits, enough)
        if fine.value > rough.value + enough:
            return fine._replace(value=math.inf, is_settled=True)
        is_sunk = fine.value + _SUNK * (1 + abs(rough.value) / 1e3) < rough.value < math.inf
        return NOWHERE if is_sunk else fine

    def try_harder(self, index: int, hints: Sequence[Point], digits: int, enough: float) -> Summit:
        """The sup after a wider search, and after climbing from the hints as well."""
        cloud, summits = self._scatter(3 * len(self._cloud)), [NOWHERE]
        for piece in self._pieces[index]:
            starts = [self._explore(piece, cloud, 4, enough).point, *hints]
            summits += [self._polish(piece, start, digits, enough) for start in starts if start]
        return max(summits, key=_height)

    def _summit(self, piece: Sequence[Bound], enough: float) -> Summit:
        if piece not in self._found:
            self._found[piece] = self._without_play(piece, self._explore(piece, self._cloud, 2, enough))
        return self._found[piece]

    def _without_play(self, piece: Sequence[Bound], summit: Summit) -> Summit:
        """The summit's limit as the support's play goes to 0: infinite at an edge such as σ = 0."""
        if not summit.point or not _is_loose(piece):
            return summit
        precise = self._declaration.precise
        region, objective = self._sets.region(piece, precise), self._likelihood(precise)
        near = region.enter([precise.number(value) for value in summit.point])
        far = near and region.with_wide_margin().enter(near)
        rise = objective(near)[0] - objective(far)[0] if near and far else -math.inf
        if rise > 1:
            return summit._replace(value=math.inf, is_settled=True)
        return summit if rise > -1 else NOWHERE

    def _explore(self, piece: Sequence[Bound], cloud: Sequence[Point], climbs: int, enough: float) -> Summit:
        """The best summit from the best members near the cloud; in mpmath where float64 has no digits."""
        known = [summit.point for summit in self._found.values() if summit.point and summit.value < math.inf]
        for arithmetic in (self._declaration.quick, self._declaration.precise):
            region, objective = self._sets.region(piece, arithmetic), self._likelihood(arithmetic)
            distinct = region.members([*known, *cloud], _MOVED_FOR_A_CLIMB * climbs)
            if not distinct:
                return NOWHERE
            scored = [(*objective(member), member) for member in distinct]
            ranked = sorted((s for s in scored if s[0] > -math.inf), key=lambda s: s[1] - s[0])
            # The best start, and others from further down the list, which may lie in other basins.
            chosen = ranked[: max(len(ranked) // 2, climbs) : max(len(ranked) // (2 * climbs), 1)][:climbs]
            summits = [ascend(objective, region, start, 1e-15) for *_, start in chosen]
            best = max(summits, key=_height, default=NOWHERE)
            if best.value == math.inf:
                # Whether there is a bound is for mpmath to say, from where the numbers were still moderate.
                return best._replace(point=chosen[summits.index(best)][2])
            if summits and (min(best.noise, chosen[0][1]) < _TOO_NOISY or enough < math.inf):
                return best
            cloud, climbs = cloud[:8], 1
        if not summits:
            raise Unverifiable("the likelihood is not a number at any parameter that was tried")
        return best

    def _polish(self, piece: Sequence[Bound], start: Point, digits: int, enough: float = math.inf) -> Summit:
        precise = self._declaration.precise
        region = self._sets.region(piece, precise)
        point = [precise.number(value) for value in start]
        # A constraint that holds to the rounding of float64 is taken to be active.
        slacks = [region.slack(k, point) for k in range(len(piece))]
        near = [k for k, (s, rounding) in enumerate(slacks) if s < 1e-14 * rounding / precise.epsilon + 1e-29]
        member = region.restore(point, region.pivots([*region.equalities, *near], point, region.whole))
        if member is None or region.violated(member):
            member = region.enter(point)
        if member is None:
            return NOWHERE
        return ascend(self._likelihood(precise), region, member, precise.number(10) ** -(digits + 1), enough)
