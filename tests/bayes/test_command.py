"""`symtrunc testable`."""

import json

import pytest
from click.testing import CliRunner

from symtrunc.cli import main
from tests.reference import CASES


def run(name, *options):
    return CliRunner().invoke(main, ["testable", str(CASES / f"{name}.toml"), *options])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("uniform-midrange", "d-testable."),
        ("normal-t", "Not d-testable."),
        ("truncated-poisson", "Undecided."),
    ],
)
def test_each_answer_is_a_success(name, start):
    result = run(name)
    assert (result.exit_code, result.stdout[: len(start)]) == (0, start)


def test_json_has_the_constants_at_the_values_that_are_set():
    answer = json.loads(run("uniform-endpoint", "--set", "theta1=1.1", "--json").stdout)
    assert (answer["testable"], answer["d"], answer["proved"], answer["witness"]) == (True, 8, True, None)
    assert (answer["epsilon"], answer["error_bound"]) == pytest.approx((0.1, 1.1**-8))


def test_json_has_the_witness():
    answer = json.loads(run("normal-t", "--json").stdout)
    assert (answer["testable"], answer["d"]) == (False, None)
    assert answer["witness"] == {"t": "t", "H0": {"mu": "0", "sigma": "t"}, "H1": {"mu": "1", "sigma": "t"}}


@pytest.mark.parametrize("name", ["refuse-empty-hypothesis", "refuse-not-normalisable", "refuse-triangular"])
def test_a_bad_problem_is_an_error_and_no_verdict(name):
    result = run(name)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ")
