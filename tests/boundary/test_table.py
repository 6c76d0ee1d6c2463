import csv
import math
import os
import shutil
import subprocess

import pytest

from symtrunc.errors import ArgumentError
from tests.boundary.problems import boundary_of


def test_csv_has_every_digit_and_runs_to_where_the_region_closes():
    headings, *rows = csv.reader(boundary_of("uniform-midrange").table(c=1e-3, t=2).csv().splitlines())
    assert headings == ["n", "reject H1 if g <", "reject H0 if g >"]
    assert [int(row[0]) for row in rows] == list(range(1, math.ceil(math.log(1000) / math.log(1.25)) + 1))
    margin = 1000 ** (1 / 20) - 1
    assert [float(each) for each in rows[19]] == pytest.approx([20, 0.5 - margin, margin], rel=1e-14)


def test_text_says_where_no_stop_is_possible():
    lines = boundary_of("two-sided-serial").table([1, 3], 0.01).text().splitlines()
    assert lines[2].split() == ["1", "never", "21", "never", "never"]
    assert lines[3].split() == ["3", "2", "21", "5", "6"]


def test_latex_compiles_with_no_package(tmp_path):
    table = boundary_of("bernoulli").table([1, 50], 1e-3).latex()
    assert r"$n$ & $\bar{x} \leq$ & $\bar{x} \geq$ \\" in table
    assert r"$1$ & -- & -- \\" in table
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not installed")
    (tmp_path / "t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, input=b"")


@pytest.mark.parametrize(
    ("n", "t", "message"),
    [
        ([0], 1, "positive sample sizes"),
        (5, 1, "positive sample sizes"),
        ([5], 9, "No sample"),
        ([5], [1], "one"),
    ],
)
def test_bad_requests_are_named(n, t, message):
    with pytest.raises(ArgumentError, match=message):
        boundary_of("uniform-midrange").table(n, 1e-3, t=t)
