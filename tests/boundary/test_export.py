"""An exported boundary is compiled and run."""

import math

import pytest

from symtrunc.boundary.export import interface_with
from tests.boundary.problems import boundary_of
from tests.targets.toolchains import TOOLCHAINS

CALLS = {
    "uniform-midrange": [(20, 2, 1e-3, 1e-5), (2, 3.9, 0.1, 0.1), (5, 0, 0.1, 0.1)],
    "unit-scale": [(2, math.exp(-1), math.exp(-1)), (1e9, 0.5, 0.5)],
    "bernoulli": [(1, 1e-3, 1e-3), (50, 1e-3, 1e-2)],
}


@pytest.mark.parametrize("language", ["c", "fortran", "rust", "javascript", "r", "python"])
def test_a_formula_lambert_w_and_a_root_give_the_same_edges_as_here(language, tmp_path):
    jobs = [
        (interface_with(boundary_of(name), f"test{index}"), [("boundary", *call) for call in calls])
        for index, (name, calls) in enumerate(CALLS.items())
    ]
    for (name, calls), found in zip(CALLS.items(), TOOLCHAINS[language].run(jobs, tmp_path), strict=True):
        boundary = boundary_of(name)
        for (n, *values, c0, c1), edges in zip(calls, found, strict=True):
            given = dict(zip(map(str, boundary.given), values, strict=True))
            assert edges == pytest.approx(boundary(n, (c0, c1), **given), rel=1e-12, nan_ok=True)


def test_the_file_says_how_to_read_the_edges():
    source = " ".join(boundary_of("uniform-midrange").export("python", "midrange").split())
    assert "reject H1 if g < e1" in source
