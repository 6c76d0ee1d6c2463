"""Which places of a hypothesis are worth simulating, and whether any thresholds can hold over all of it."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

import numpy as np

from symtrunc.errors import UnavailableError
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.hypotheses import Hypothesis
from symtrunc.simulation.information import even_sample, rates
from symtrunc.simulation.law import law_of
from symtrunc.simulation.places import Coordinate, Place

_SAMPLES = (2**10, 2**15, 2**20)
_MOSTLY = 0.95
_SLOW, _FALLING = 1 / 300, 1 / 5


class Candidates:
    """Admits places, and keeps the rate at which the larger log_lr grows at each.

    Where it does not grow, the test runs on while the log_lr against the true hypothesis wanders, and sooner
    or later that crosses any threshold. Unless runs are `capped`, such a place is an error.
    """

    def __init__(self, rule: Rule, hypothesis: Hypothesis, other: Hypothesis, capped: bool) -> None:
        self.rule, self.hypothesis, self.other, self.capped = rule, hypothesis, other, capped
        self.rate: dict[Place, float] = {}
        self._lively_faces: set[object] = set()

    def admitted(self, places: Iterable[Place]) -> list[Place]:
        places = list(dict.fromkeys(places))
        idle = {place: self._is_idle(place) for place in places if place not in self.rate}
        self._lively_faces |= {
            (place.piece, place.own_faces) for place, still in idle.items() if still is False
        }
        for place, still in idle.items():
            # Where nearly every observation is the same, a test is a slower copy of one with more events.
            spare = still and (place.piece, place.own_faces) in self._lively_faces
            rate = math.nan if still is None else self._rate(place, 1 if spare else 2 if self.capped else 3)
            self.rate[place] = math.nan if spare and rate < _SLOW else rate
            if self.rate[place] == 0 and not self.capped:
                raise UnavailableError(self._why_endless(place))
        return [place for place in places if not math.isnan(self.rate[place])]

    def check_rays(self) -> None:
        """Refuse a ray on which the rate is still falling fast where float64 can no longer hold the data."""
        for ray in [] if self.capped else self.hypothesis.rays:
            held = list(takewhile(lambda place: self._is_idle(place) is False, ray.places))
            if 1 < len(held) < len(ray.places) and self._is_idle(ray.places[len(held)]) is None:
                before, last = (self.rate[place] for place in held[-2:])
                if last < _FALLING * before < math.inf:
                    evidence = f"runs get longer until, past {held[-1]}, float64 cannot hold their data"
                    raise UnavailableError(_bound_it(ray.coordinate, ray.grows, evidence))

    def _is_idle(self, place: Place) -> bool | None:
        """Say whether most observations are one and the same, or None if float64 cannot hold the law."""
        law = law_of(self.rule)
        with suppress(UnavailableError):
            if law.is_resolved(sample := even_sample(law.sampler(place.point), _SAMPLES[0])):
                return bool((sample == np.median(sample, axis=0)).all(axis=1).mean() > _MOSTLY)
        return None

    def _rate(self, place: Place, stages: int) -> float:
        sampler = law_of(self.rule).sampler(place.point)
        found = (max(rates(self.rule, even_sample(sampler, size))) for size in _SAMPLES[:stages])
        return next(filter(None, found), 0.0)

    def _why_endless(self, place: Place) -> str:
        for edge in place.on_boundary():
            if self.other.touches(edge.point):
                return (
                    f"No threshold can hold the errors: H0 and H1 touch at {edge}, where a test that runs "
                    "long enough ends with an error for one of them. Leave a gap between the hypotheses, or "
                    "give max_n."
                )
        where = (
            f"at {place} in {self.hypothesis.name}, a million observations cannot tell the law from "
            f"{self.other.name}"
        )
        # A free coordinate has no edge at 0 to bound it away from.
        outward = (ray for ray in edge.rays(range(1, 9)) if ray.coordinate.kind != "free")
        for ray in [*outward, *edge.rays(range(-1, -9, -1))]:
            if any(self._is_idle(each) is not None and self._rate(each, 1) > 0 for each in ray.places[::2]):
                return _bound_it(ray.coordinate, not ray.grows, where)
        return (
            f"The hypotheses are too close to calibrate: {where}. Widen the gap, narrow prior_support, or "
            "give max_n."
        )


def _bound_it(coordinate: Coordinate, grows: bool, evidence: str) -> str:
    quantity = coordinate.formula.as_coeff_Add()[1]
    if quantity.is_Mul and quantity.could_extract_minus_sign():
        quantity, grows = -quantity, not grows
    quantity = f"abs({quantity})" if coordinate.kind == "free" else quantity
    return (
        f"No threshold can hold the errors as {quantity} {'grows' if grows else 'falls'}: {evidence}, and "
        f"the longer a test runs the more often it errs. Bound {quantity} from "
        f"{'above' if grows else 'below'} in prior_support, or give max_n."
    )
