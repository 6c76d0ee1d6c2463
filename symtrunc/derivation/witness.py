"""A numerical look for a point that meets relations too tangled to project."""

from collections.abc import Collection, Sequence

import numpy as np
import sympy as sp
from sympy import Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.symbolic.facts import slack_of

POINTS = 4000
ROUNDS = 40
MARGIN = 1e-9


def has_witness(relations: Sequence[Boolean], unknowns: Sequence[Symbol], whole: Collection[Symbol]) -> bool:
    """Whether a point was found that meets every inequality by a margin. False proves nothing."""
    relations = [each for each in relations if each != sp.true]
    if any(
        not each.is_Relational or each.is_Equality or each.free_symbols - set(unknowns) for each in relations
    ):
        return False
    slacks = sp.lambdify(unknowns, list(map(slack_of, relations)), ["scipy", "numpy"], dummify=True)
    random = np.random.default_rng(0)
    centre = np.zeros((len(unknowns), 1))
    for _ in range(ROUNDS):
        points = centre + random.normal(size=(len(unknowns), POINTS)) * 10 ** random.uniform(-5, 6, POINTS)
        points[:, 0] = centre[:, 0]
        columns = [np.round(row) if z in whole else row for z, row in zip(unknowns, points, strict=True)]
        with np.errstate(all="ignore"):
            worst = np.nan_to_num(np.min(np.broadcast_arrays(*slacks(*columns)), axis=0), nan=-np.inf)
        best = int(np.argmax(worst))
        centre = points[:, best : best + 1]
        if worst[best] > MARGIN * (1 + np.abs(centre).max()):
            return True
    return False
