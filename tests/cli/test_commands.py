"""What all commands share, and `families` and `new`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import symtrunc as st
from symtrunc.cli import COMMANDS, main
from symtrunc.cli.options import replacing
from tests.reference import CASES

MIDRANGE = str(CASES / "uniform-midrange.toml")


def symtrunc(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_help_loads_neither_sympy_nor_numpy():
    code = "import sys, symtrunc.cli as cli; cli.main(['-h'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(COMMANDS) <= set(words)
    assert {"sympy", "numpy", "matplotlib"}.isdisjoint(words)


def test_the_manual_covers_every_command():
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    assert [name for name in COMMANDS if f"| `{name}" not in page] == []


def test_version():
    assert st.__version__ in symtrunc("--version").stdout


def test_families_and_new(tmp_path):
    assert [line.split()[0] for line in symtrunc("families").stdout.splitlines()] == list(st.families())
    path = tmp_path / "tail.toml"
    assert symtrunc("new", "pareto", "-o", path).exit_code == 0
    assert st.load(path).family == st.Family.named("pareto")
    assert "exists already" in symtrunc("new", "normal", "-o", path).stderr
    assert path.read_text() == symtrunc("new", "pareto").stdout


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["famlies"], "Did you mean 'families'"),
        (["new", "paretto"], "Did you mean pareto"),
        (["export", "absent.toml", "--to", "c"], "does not exist"),
        (["export", CASES / "refuse-cauchy-location.toml", "--to", "c"], "Not an exponential truncation"),
        (["export", MIDRANGE, "--to", "c", "--set", "g1"], "NAME=VALUE"),
        (["export", MIDRANGE, "--to", "c", "--set", "G1=1"], "Did you mean g1"),
        (["export", MIDRANGE, "--to", "c", "--set", "g1=-1"], "break the assumption g0 < g1"),
        (["export", MIDRANGE, "--to", "c", "--set", "g1=9**9**9**9"], "limit"),
        (["export", MIDRANGE, "--to", "c", "-o", "absent/rule.c"], "no folder absent"),
        (["run", MIDRANGE, "-", "--c", "1"], "strictly between 0 and 1"),
        (["run", MIDRANGE, "-", "--c", "nan"], "strictly between 0 and 1"),
        (["run", MIDRANGE, "-", "--c", "0,001"], "as in 0.001"),
    ],
)
def test_bad_input_gives_a_message_and_no_result(words, said):
    result = symtrunc(*words)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert said in result.stderr


def test_a_failed_command_leaves_its_output_as_it_was(tmp_path):
    output = tmp_path / "rule.c"
    output.write_text("earlier")
    assert symtrunc("export", MIDRANGE, "--to", "c", "--argument", "nothing", "-o", output).exit_code == 1
    with pytest.raises(KeyboardInterrupt), replacing(output) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "earlier")]


def test_the_problem_file_is_never_the_output(tmp_path):
    path = tmp_path / "rate.toml"
    symtrunc("new", "exponential", "-o", path)
    assert "is the problem file" in symtrunc("export", path, "--to", "c", "-o", path).stderr
    assert path.read_text() == symtrunc("new", "exponential").stdout


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_a_run_without_a_traceback():
    command = [sys.executable, "-m", "symtrunc", "run", MIDRANGE, "-", "--c", "1e-3"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        run.stdin.write(b"0.25\n" * 100_000)  # more than a pipe holds, so the run is under way afterwards
        run.stdin.flush()
        run.send_signal(signal.SIGINT)
        assert (run.stdout.read(), run.stderr.read().strip(), run.wait()) == (b"", b"Aborted!", 1)
