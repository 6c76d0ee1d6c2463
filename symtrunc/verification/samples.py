"""Data sets drawn from the declared family, and steered into every case and up to every edge."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice, zip_longest

import numpy as np

from symtrunc.verification.arithmetic import Number, Point, Unverifiable
from symtrunc.verification.claims import Claims
from symtrunc.verification.distribution import logarithm
from symtrunc.verification.formula import Case
from symtrunc.verification.points import Points
from symtrunc.verification.reference import is_within_reach
from symtrunc.verification.relations import edges

_SIZES = (4, 8, 4, 16, 3, 8, 40)
_BISECTIONS = {"explicit": 18, "roots": 12, "totals": 8, "search": 2}


@dataclass(frozen=True, eq=False)
class Sample:
    """Data, their exact statistics, the parameters that they were drawn at, and the cases they take."""

    data: Number
    s: Point
    m: Point
    origin: Point
    cases: frozenset[tuple[str, Case]]
    # Samples of one kind take the same cases and put the claimed maximisers on the same faces.
    kind: Hashable

    @property
    def n(self) -> int:
        return len(self.data)

    @property
    def listed(self) -> list[Number]:
        """The data as a user would give them."""
        return list((self.data[:, 0] if self.data.shape[1] == 1 else self.data).tolist())

    @property
    def is_at_an_edge(self) -> bool:
        """Whether the data take under three values, or leave a cell empty."""
        return len(np.unique(self.data, axis=0)) < 3 or 0 in self.s

    @property
    def is_well_spread(self) -> bool:
        """Whether each coordinate takes three values that are far apart for their size."""
        for column in self.data.T:
            steps = np.sort(np.diff(np.unique(column))) / abs(column).max()
            if len(steps) < 2 or steps[-1] < 0.05 or steps[-2] < 0.01:
                return False
        return True


class Sampler:
    """The claims decide only where samples go, never what the answer for them is."""

    def __init__(self, claims: Claims, points: Points, random: np.random.Generator) -> None:
        self._claims, self._points, self._random = claims, points, random
        self._declaration = declaration = claims.declaration
        problem, quick = declaration.problem, declaration.quick
        self._is_whole = np.array([x in problem.family.integers for x in declaration.coordinates])
        sets = (problem.H0, problem.H1, problem.prior_support, problem.family.parameter_space)
        self._slacks = [declaration.function(edge, quick) for edge in edges(*sets)]
        self._support_slacks = [declaration.function(edge, quick) for edge in edges(problem.family.support)]
        self._log_base = declaration.function(logarithm(declaration.bind(problem.family.base_density)), quick)

    def choose(self, pool: int, count: int) -> list[Sample]:
        """About `count` samples: as varied as `pool` draws allow, and pairs astride edges between kinds."""
        drawn = list(self._drawn(pool))
        if not drawn:
            raise Unverifiable("no sample could be drawn from the declared family")
        kinds: dict[Hashable, list[Sample]] = {}
        for sample in drawn:
            kinds.setdefault(sample.kind, []).append(sample)
        # Samples of one or two values are much alike, and the dearest to search.
        for kind, alike in kinds.items():
            if all(sample.is_at_an_edge for sample in alike) and not self._is_whole.all():
                kinds[kind] = alike[:2]
        varied = [sample for row in zip_longest(*kinds.values()) for sample in row if sample]
        near = list(self._beside_edges(varied, count // 6))
        chosen: list[Sample] = []
        reached: set[tuple[str, Case]] = set()
        for sample in (*varied, *near):
            if len(chosen) < count - len(near) or sample in near or not sample.cases <= reached:
                chosen.append(sample)
                reached |= sample.cases
        return chosen

    def extremes(self, samples: Sequence[Sample]) -> Iterator[Sample]:
        """The samples at scales and offsets where a careless formula loses its digits."""
        # The length of a sum grows with the data.
        large = 1e3 if self._is_whole.any() and self._claims.work == "totals" else 1e9
        moves: tuple[Callable[[Number], Number], ...] = (
            lambda x: x * 1e-9,
            lambda x: x.mean(axis=0) + (x - x.mean(axis=0)) * 1e-7,
            lambda x: x * large,
            lambda x: x + large / 10,
        )
        for sample, move in zip(samples, cycle(moves)):
            moved = self._sample(move(sample.data), sample.origin)
            if moved and not self._is_tied_by_rounding(moved.data):
                yield moved

    def _is_tied_by_rounding(self, data: Number) -> bool:
        """Whether some Y takes one float at data that differ, as cos x does near 0. That counts as a tie."""
        declaration = self._declaration
        columns = (set(declaration.column(y, data)) for y in declaration.problem.family.Y.values())
        return any(len(column) > 1 == len(set(map(float, column))) for column in columns)

    def _drawn(self, count: int) -> Iterator[Sample]:
        declaration, random = self._declaration, self._random
        problem = declaration.problem
        space = problem.family.parameter_space & self._claims.domain
        prior = space & problem.prior_support
        groups = [
            self._points.within(s, count // 8 + 1)
            for s in (prior & problem.H0, prior & problem.H1, prior, space)
        ]
        origins = [origin for origin in chain(*zip_longest(*groups)) if origin]
        for index, origin in enumerate(origins):
            data = declaration.distribution.draw(origin, _SIZES[index % len(_SIZES)], random)
            # Counts have ends that a whole sample can lie on.
            ends = [0 * data[:3], *(data[[data[:, 0].argsort()[i]] * 3] for i in (0, -1))]
            for variant in (
                data,
                self._disturbed(data, index),
                *ends * int(self._is_whole.all() and index < 4),
            ):
                if is_within_reach(variant) and (sample := self._sample(variant, origin)):
                    yield sample

    def _disturbed(self, data: Number, index: int) -> Number:
        """Data that the family would seldom give."""
        random, centre = self._random, data.mean(axis=0)
        far = centre + (data[:1] - centre) * random.choice([3, 10])
        variants = (
            data[[0, 0]],
            centre + (data - centre) * random.lognormal(0, 1.5),
            np.round(data * 2) / 2,
            np.vstack([far, data[1:]]),
            data[:1],
            data * random.lognormal(0, 1.5),
            data[:2],
            np.where(data > centre, data.max(axis=0), data.min(axis=0)) * 0.875 + data * 0.125,
            data + np.ptp(data, axis=0) * random.standard_normal(),
        )
        return variants[index % len(variants)]

    def _sample(self, data: Number, origin: Point) -> Sample | None:
        declaration = self._declaration
        data = np.where(self._is_whole, np.round(data), data) + 0.0
        at = [*origin, *data.T]
        inside = declaration.function(declaration.problem.family.sample_space, declaration.quick)(at)
        if not np.all(inside & np.isfinite(self._log_base(at))) or not np.isfinite(data).all():
            return None
        s, m = declaration.statistics(data)
        if not all(abs(value) < 1e100 for value in (*s, *m)):
            return None
        arguments = [declaration.precise.number(len(data)), *s, *m]
        formulas = self._claims.formulas.items()
        cases = frozenset((name, case) for name, formula in formulas for case in formula.cases(arguments))
        points = [] if self._claims.work == "search" else self._claims.maximisers(len(data), s, m)
        faces = tuple(self._face(point, data) for point in points)
        return Sample(data, s, m, origin, cases, (cases, faces))

    def _face(self, point: Point, data: Number) -> Hashable:
        """On which side of each declared relation a point lies."""
        point = [np.float64(value) for value in point]
        slacks = [slack(point) for slack in self._slacks]
        slacks += [np.min(slack([*point, *data.T])) for slack in self._support_slacks]
        rounding = 1e-13 * (1 + max(map(abs, point)))
        return tuple(
            str(np.sign(slack) * (abs(slack) > rounding) + 0.0) for slack in slacks
        ), rounding < math.inf

    def _beside_edges(self, samples: Sequence[Sample], count: int) -> Iterator[Sample]:
        """Pairs that differ in kind and hardly in their data, those that part new cases first."""
        pairs: dict[Hashable, tuple[Sample, Sample]] = {}
        for index, first in enumerate(samples):
            for second in samples[:index]:
                if first.n == second.n > 2 and first.kind != second.kind:
                    pairs.setdefault(frozenset((first.kind, second.kind)), (first, second))
        # Kinds that differ least are likeliest to be neighbours.
        ordered = sorted(pairs.values(), key=lambda p: len(p[0].cases ^ p[1].cases) or 3)
        crossed: set[Hashable] = set()
        for first, second in islice((p for p in ordered if _border(*p) not in crossed), count):
            crossed.add(_border(first, second))
            pair = self._bisect(first, second)
            crossed.add(_border(*pair))
            yield from pair

    def _bisect(self, first: Sample, second: Sample) -> tuple[Sample, Sample]:
        for _ in range(_BISECTIONS[self._claims.work]):
            differing = np.flatnonzero((first.data != second.data).any(axis=1))
            mixed = first.data.copy()
            mixed[differing[::2]] = second.data[differing[::2]]
            ways = [(first.data + second.data) / 2, mixed][:: -1 if self._is_whole.any() else 1]
            found = (self._sample(data, first.origin) for data in ways)
            ends = first.data, second.data
            middle = next((s for s in found if s and not any((s.data == end).all() for end in ends)), None)
            if middle is None:
                break
            first, second = (middle, second) if middle.kind == first.kind else (first, middle)
        return first, second


def _border(first: Sample, second: Sample) -> Hashable:
    return first.cases ^ second.cases or frozenset((first.kind, second.kind))
