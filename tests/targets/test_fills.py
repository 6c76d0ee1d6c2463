import math

import mpmath
import numpy as np
import pytest

from symtrunc.targets import fills
from symtrunc.targets.runtime import load

log_one_plus = load(fills.log_one_plus.function())


@pytest.mark.parametrize(("base", "ulps"), [(1.0, 2), (0.7, 3), (-3e-200, 3), (1.7e308, 3)])
def test_log_one_plus_keeps_its_digits_on_both_sides_of_the_series(base, ulps):
    generator = np.random.default_rng(0)
    shares = [*generator.uniform(-0.5, 1, 2000), *(10 ** generator.uniform(-60, 0, 200))]
    with mpmath.workdps(30):
        for excess in (float(share) * base for share in shares):
            wanted = mpmath.log1p(mpmath.mpf(excess) / base)
            assert abs(log_one_plus(excess, base) - wanted) <= ulps * math.ulp(wanted), excess


def test_log_one_plus_at_the_edges():
    inf, nan = math.inf, math.nan
    pairs = [(0, 1), (-1, 1), (-2, 1), (inf, 1), (nan, 1), (1, 0), (0, 0), (1, inf), (5e-324, 1)]
    found = [log_one_plus(*pair) for pair in pairs]
    np.testing.assert_array_equal(found, [0, -inf, nan, inf, nan, inf, nan, 0, 5e-324])
