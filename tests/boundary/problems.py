"""Small problems beyond the reference cases, and boundaries that are solved once for each process."""

from functools import cache

import symtrunc as st
from tests.reference import ANSWERS, shape_of

FAMILIES = {
    "normal": {"observation": "x", "parameters": "mu", "density": "exp(-(x - mu)**2/2)"},
    "spread": {
        "observation": "x",
        "parameters": "mu sigma",
        "density": "exp(-(x - mu)**2/(2*sigma**2))",
        "parameter_space": "sigma > 0",
    },
    "pair": {"observation": ["x", "y"], "parameters": "a b", "density": "exp(-(x - a)**2/2 - (y - b)**2/2)"},
    "scale": {"observation": "x", "parameters": "sigma", "density": "exp(-x/sigma)", "support": "x >= 0"},
    "uniform": {"observation": "x", "parameters": "theta", "support": "0 <= x <= theta"},
    "serial": {"observation": "x", "parameters": "N", "support": "1 <= x <= N", "integers": ["x", "N"]},
}
TESTS = {
    "symmetric": ("normal", {"H0": "mu <= -d", "H1": "mu >= d", "assume": "d > 0", "constants": {"d": 0.25}}),
    "alternating": ("normal", {"H0": "mu <= -2 or 0 <= mu <= 1", "H1": "-1.5 <= mu <= -0.5 or mu >= 2"}),
    "far-union": ("normal", {"H0": "mu <= 100 or mu >= 300", "H1": "150 <= mu <= 200"}),
    "bounded-variance": ("spread", {"H0": "mu <= 0", "H1": "mu >= 1", "prior_support": "sigma <= 2"}),
    "rings": ("pair", {"H0": "a**2 + b**2 <= 1", "H1": "a**2 + b**2 >= 4"}),
    "unit-scale": ("scale", {"H0": "sigma <= 1", "H1": "sigma >= 1"}),
    "two-sided-end": ("uniform", {"H0": "2 <= theta <= 3", "H1": "theta <= 1 or theta >= 4"}),
    "sawtooth": ("uniform", {"H0": "theta == 1 or theta == 3", "H1": "theta == 2 or theta >= 4"}),
    "two-sided-serial": ("serial", {"H0": "10 <= N <= 20", "H1": "N < 5 or N > 30"}),
}


@cache
def shape(name):
    if name in ANSWERS:
        return shape_of(name)
    family, test = TESTS[name]
    return st.derive(st.Problem(st.Family(**FAMILIES[family]), **test))


@cache
def boundary_of(name):
    return shape(name).boundary()
