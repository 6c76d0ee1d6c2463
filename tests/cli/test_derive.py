"""`symtrunc derive` and `symtrunc latex`."""

import json

import pytest
import sympy as sp
from click.testing import CliRunner

from symtrunc.cli import main
from tests.reference import CASES

ENDPOINT = CASES / "uniform-endpoint.toml"


def run(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments])


def test_derive_prints_the_ratios_and_the_boundary():
    output = run("derive", ENDPOINT).stdout
    assert "n·log(theta1/x₍ₙ₎)" in output
    assert "theta1·c^(1/n) < x₍ₙ₎ ≤ theta0" in output
    assert "never rises" not in output
    assert "never rises" in run("derive", ENDPOINT, "--full").stdout


def test_derive_prints_json():
    result = json.loads(run("derive", ENDPOINT, "--json", "--set", "theta1=3").stdout)
    assert (result["method"], result["maxima"]) == ("closed-form", {"m": "x"})
    ratio = sp.sympify(result["log_lr"][1]).subs({"n": 10, "m": 2, "theta1": result["constants"]["theta1"]})
    assert ratio == 10 * sp.log(sp.Rational(3, 2))


def test_latex_writes_one_part_or_a_whole_document(tmp_path):
    assert (
        run("latex", ENDPOINT, "--part", "b").stdout
        == "The log normaliser is\n\\[\nb(\\theta) = \\log \\theta.\n\\]\n"
    )
    assert run("latex", ENDPOINT, "--standalone", "-o", tmp_path / "test.tex").stdout == ""
    assert (tmp_path / "test.tex").read_text().startswith(r"\documentclass")


@pytest.mark.parametrize(
    "arguments",
    [
        ("derive", ENDPOINT, "--json", "--full"),
        ("latex", ENDPOINT, "--part", "everything"),
        ("latex", CASES / "refuse-triangular.toml"),
    ],
)
def test_bad_input_gives_a_message(arguments):
    result = run(*arguments)
    assert result.exit_code
    assert (result.stdout, "Error:" in result.stderr) == ("", True)
