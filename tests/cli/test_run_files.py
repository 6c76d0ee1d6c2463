"""`symtrunc run` on data files. With g1 = 1/2 and data that span (-1, 1), log_lr_1 = n·log(3/2)."""

import json
import math

import pytest
from click.testing import CliRunner

from symtrunc.cli import main
from tests.reference import CASES

STOP = math.ceil(math.log(10) / math.log(1.5))
DATA = ["-1", "1", *["0.25"] * 8]


@pytest.fixture
def run(tmp_path):
    def on(text, *options, problem="uniform-midrange"):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode())
        words = ["run", str(CASES / f"{problem}.toml"), str(path), "--c", "0.1", "--json", *options]
        return CliRunner().invoke(main, words, catch_exceptions=False)

    return on


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("\n".join(DATA), [], ""),
        ("\n".join(["x", *DATA, "NA"]), [], ""),
        ("\n".join(["x", *DATA[:3], "", *DATA[3:]]), [], "1 line(s) among the data held no observation"),
        ("\n".join(["Gauge 7, in May", "depth", *DATA]), [], "read column 'depth' from row 3 on"),
        (
            "\ufeffSite;Depth\r\n" + "".join(f"A;{x.replace('.', ',')}\r\n" for x in DATA),
            ["--column", "depth"],
            "commas were read as decimal marks",
        ),
    ],
)
def test_a_file_gives_the_clean_result_and_says_what_was_inferred(run, text, options, note):
    result = run(text, *options)
    expected = {"decision": "H0", "n": STOP, "log_lr": [0, pytest.approx(STOP * math.log(1.5), rel=1e-14)]}
    assert json.loads(result.stdout) == expected
    assert result.stderr == (f"Note: {note}.\n" if note else "")


@pytest.mark.parametrize(
    ("problem", "text", "said"),
    [
        ("uniform-midrange", "x\n1\n\nNA\n", "row 4, column 'x': the value is missing"),
        ("uniform-midrange", "x\n-1.25\n\n1.25\n3.5\n", "row 5"),
        ("poisson", "x\n1\n-1\n", "row 3"),
        ("poisson", "x\n1\n1.5\n", "row 3"),
        ("bernoulli-ab", "0\n1\n", "an observation is x, y"),
    ],
)
def test_a_bad_row_is_named(run, problem, text, said):
    result = run(text, problem=problem)
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"data.csv: {said}" in result.stderr


def test_rows_are_counted_across_blocks(run):
    assert "row 60002" in run("x\n" + "0.25\n" * 60_000 + "oops\n").stderr
