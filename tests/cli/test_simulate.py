"""`symtrunc simulate`, `calibrate` and `run --alpha --beta`."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from symtrunc.cli import main
from tests.reference import CASES
from tests.simulation import exact

END_POINT, MIDRANGE = CASES / "uniform-endpoint.toml", CASES / "uniform-midrange.toml"


def symtrunc(*words, data=None):
    return CliRunner().invoke(main, list(map(str, words)), data, catch_exceptions=False)


def test_one_point_as_json_and_as_text():
    words = ["simulate", END_POINT, "--c", "0.01", "--at", "theta=theta1", "--runs", "1e5", "--seed", 1]
    record = json.loads(symtrunc(*words, "--json").stdout)
    accepted, error = record["probability"]["H0"], record["standard_error"]["H0"]
    assert accepted == pytest.approx(exact.uniform_accepts_h0(1.5, 0.01), abs=4 * error)
    assert (record["parameters"], record["probability"]["undecided"]) == ({"theta": 1.5}, 0)
    assert f"accept H0           {accepted:.5f} ± {error:.5f}" in symtrunc(*words).stdout


def test_a_grid_with_a_plot(tmp_path):
    words = ["simulate", MIDRANGE, "--c", "0.01", "--at", "b=1:1.3:0.1,1.5", "--at", "a=max(2 - b, 0.7)"]
    points = json.loads(symtrunc(*words, "--json").stdout)["points"]
    assert [point["parameters"] for point in points] == [
        {"a": a, "b": b} for a, b in [(1, 1), (0.9, 1.1), (0.8, 1.2), (0.7, 1.3), (0.7, 1.5)]
    ]
    table = symtrunc(*words, "--max-n", 8, "--plot", tmp_path / "curves.png").stdout.splitlines()
    assert ("undecided" in table[1], len(table)) == (True, 7)
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_run_takes_the_costs_that_calibrate_finds():
    levels = [END_POINT, "--alpha", 0.05, "--beta", 0.1, "--json"]
    costs = json.loads(symtrunc("calibrate", *levels).stdout)["c"]
    assert 0.08 < exact.uniform_accepts_h0(1.5, costs[1]) <= 0.1
    by_levels = symtrunc("run", *levels, "-", data="0.9\n" * 50)
    by_costs = symtrunc("run", END_POINT, "-", "--c", "{},{}".format(*costs), "--json", data="0.9\n" * 50)
    assert json.loads(by_levels.stdout) == json.loads(by_costs.stdout) | {"c": costs}
    assert "Worst error under H1" in by_levels.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run - --alpha 0.05", "either --c, or both --alpha and --beta"),
        ("run - --c 0.1 --alpha 0.05 --beta 0.05", "either --c, or both"),
        ("run -", "either --c, or both"),
        ("calibrate --alpha 5 --beta 0.1", "alpha must lie"),
        ("simulate --c 0.1", "needs a value for"),
        ("simulate --c 0.1 --at a=1,b=2:1:0.1", "FIRST:LAST:STEP"),
        ("simulate --c 0.1 --at a=1,b=1:2:0", "FIRST:LAST:STEP"),
        ("simulate --c 0.1 --at a=1:999:1,b=1:999:1", "more than 10000 points"),
        ("simulate --c 0.1 --at a=1,b=1 --runs 2.5", "runs must be a whole number"),
        ("simulate --c 0.1 --at a=1,b=1 --plot curves.txt", "must end in"),
        ("simulate --c 0.1 --at a=1,b=1 --along b", "--along needs --plot"),
    ],
)
def test_bad_input_gives_a_message_and_no_result(words, said):
    command, *rest = words.split()
    result = symtrunc(command, MIDRANGE, *rest)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert said in result.stderr


def test_a_terminal_shows_progress_and_ctrl_c_ends_cleanly():
    words = ["simulate", END_POINT, "--c", "1e-9", "--at", "theta=1", "--runs", "1e15"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", "from symtrunc.cli import main; main()", *words],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"Simulating") < 10:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Aborted!" not in shown:
            shown += os.read(screen, 4096)
        assert (process.stdout.read(), process.wait()) == (b"", 1)
    os.close(screen)
    assert b"Traceback" not in shown
