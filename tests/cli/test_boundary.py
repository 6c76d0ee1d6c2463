"""`symtrunc boundary` and `symtrunc plot`."""

import runpy

import pytest
from click.testing import CliRunner

from symtrunc.cli import main
from tests.reference import CASES

ENDPOINT, MIDRANGE = CASES / "uniform-endpoint.toml", CASES / "uniform-midrange.toml"
ONE_AND_TWO = ("--set", "theta0=1", "--set", "theta1=2")


def run(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments])


def test_the_formula_as_text_and_as_latex():
    assert "theta1·c^(1/n) < x₍ₙ₎ ≤ theta0" in run("boundary", ENDPOINT).stdout
    assert r"x_{(n)} \leq \theta_{0}" in run("boundary", ENDPOINT, "--latex").stdout


def test_a_table_at_chosen_sizes():
    result = run("boundary", MIDRANGE, "--c", "0.25", "--at", "t=0.5", "--n", "1:2,1000000", "--table", "csv")
    rows = [[float(cell) for cell in line.split(",")] for line in result.stdout.splitlines()[1:]]
    assert rows[:2] == [pytest.approx([1, -0.25, 0.75]), pytest.approx([2, 0.25, 0.25])]
    assert rows[2][0] == 10**6


def test_an_export_runs(tmp_path):
    assert run("boundary", ENDPOINT, *ONE_AND_TWO, "--to", "python", "-o", tmp_path / "end.py").exit_code == 0
    assert runpy.run_path(str(tmp_path / "end.py"))["boundary"](2, 0.1, 0.01) == pytest.approx((0.2, 1))


def test_verification_passes():
    result = run("boundary", ENDPOINT, "--verify")
    assert (result.exit_code, "boundary of H1" in result.stdout) == (0, True)


def test_a_plot_is_named_after_its_problem_and_replaces_no_file_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("plot", ENDPOINT, "--c", "0.01", "--c", "0.1,0.001").exit_code == 0
    assert (tmp_path / "uniform-endpoint.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in run("plot", ENDPOINT).stderr


def test_a_plot_of_a_data_file(tmp_path):
    (tmp_path / "data.csv").write_text("day,size\n1,0.5\n2,0.9\n3,1.5\n4,0.1\n")
    options = "--data", tmp_path / "data.csv", "--column", "size", "-o", tmp_path / "path.svg"
    assert run("plot", ENDPOINT, *ONE_AND_TWO, *options).exit_code == 0
    assert "stop at $n$ = 3" in (tmp_path / "path.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("boundary --table", "needs a cost"),
        ("boundary --c 0.1 --n 5:1", "does not list"),
        ("boundary --c 0.1 --at t=x", "t needs a number"),
        ("boundary --c 0.1 --at c=0.5", "but got c"),
        ("boundary --latex --verify", "Choose one"),
        ("boundary --to cobol", "cobol"),
        ("plot -o plot.txt", "must end in"),
        ("plot --at t=1 -o plot.png", "not a given statistic"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_no_file(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, *options = arguments.split()
    result = run(command, ENDPOINT, *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not any(tmp_path.iterdir())
