import json

import sympy as sp
from click.testing import CliRunner

from symtrunc.cli import main
from symtrunc.shape import Shape
from tests.reference import CASES

PROBLEM = str(CASES / "uniform-endpoint.toml")


def run(*options):
    return CliRunner().invoke(main, ["verify", PROBLEM, *options])


def test_a_pass_prints_the_table_and_exits_with_0():
    result = run()
    assert result.exit_code == 0
    assert "passed (reference at 50 digits)" in result.stdout.splitlines()[0]
    assert "worst error" in result.stdout


def test_a_fault_is_named_and_exits_with_1(monkeypatch):
    monkeypatch.setattr(Shape, "sup_H1", property(lambda self: sp.S.Zero))
    result = run("--dps", "15")
    assert result.exit_code == 1
    assert "sup_H1 is 0.0, but should be" in result.stdout


def test_json_is_strict_even_with_an_infinite_error(monkeypatch):
    monkeypatch.setattr(Shape, "sup_H0", property(lambda self: self.sup))
    found = json.loads(run("--dps", "15", "--json").stdout)
    assert found["ok"] is False
    assert found["checks"]["sup_H0"]["worst"]["error"] == "inf"
    assert found["checks"]["b"]["status"] == "passed"


def test_bad_digits_give_a_message():
    result = run("--dps", "3")
    assert result.exit_code != 0
    assert "dps must be" in result.stderr
    assert not result.stdout
