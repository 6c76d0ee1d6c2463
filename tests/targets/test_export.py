import ast
import math
import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from symtrunc.cli import main
from symtrunc.errors import ArgumentError, UnavailableError
from symtrunc.kernel.nodes import Call, Function, Opaque
from symtrunc.targets.contents import interface_of
from symtrunc.targets.export import TARGETS
from symtrunc.targets.interface import Entry
from symtrunc.targets.names import Names, identifier
from tests.reference import CASES, shape_of
from tests.targets.toolchains import TOOLCHAINS

MIDRANGE = str(CASES / "uniform-midrange.toml")


@cache
def interface(name="uniform-midrange", tested=False):
    derivation = shape_of(name).derivation
    return interface_of(derivation, "rule", derivation.problem.symbolic_constants * tested, tested)


def shell(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def passes_its_self_test(target, source, folder):
    (folder / f"rule{target.suffix}").write_text(source)
    assert target.self_test_command() in source
    said = shell(target.self_test_command(), folder).stdout
    (failures,) = re.findall(r"(\d+) (?:checks )?failed", said)
    return failures == "0"


@pytest.mark.parametrize("language", TARGETS)
def test_the_self_test_passes_and_notices_a_wrong_formula(language, tmp_path):
    TOOLCHAINS[language].require()
    target = TARGETS[language](interface(tested=True))
    source = target.source()
    assert passes_its_self_test(target, source, tmp_path)
    wrong = re.sub(r"(log_?[lL]r0 (?:=|<-) )n \* ", r"\1(n + n) * ", source)
    assert wrong != source
    assert not passes_its_self_test(target, wrong, tmp_path)


@pytest.mark.parametrize("name", ["bernoulli-ab", "gamma-shape"])
def test_self_tests_of_other_kinds_of_problem(name):
    module = {}
    exec(shape_of(name).export("python", self_test=True), module)
    assert module["self_test"]() == 0
    assert max(module["_SAMPLE_LOG_LR"]) > 0


@pytest.mark.parametrize(
    ("language", "command"),
    [
        ("r", """Rscript -e 'source("rule.R"); cat(rule$log_lr(10L, c(1, 0.5, 0), 1))'"""),
        (
            "matlab",
            """octave-cli --eval 't = rule(); [a, b] = t.log_lr(int32(10), [1; 0.5; 0], 1); disp([a; b])'""",
        ),
    ],
)
def test_calls_are_vectorised(language, command, tmp_path):
    TOOLCHAINS[language].require()
    (tmp_path / f"rule{TARGETS[language].suffix}").write_text(shape_of("uniform-midrange").export(language))
    wanted = [10 * math.log(ratio) for ratio in (1, 4 / 3, 2, 3 / 2, 4 / 3, 1)]
    assert list(map(float, shell(command, tmp_path).stdout.split())) == pytest.approx(wanted, abs=1e-4)


def test_c_refuses_fast_math(tmp_path):
    TOOLCHAINS["c"].require()
    (tmp_path / "rule.c").write_text(shape_of("uniform-midrange").export("c"))
    assert "without -ffast-math" in shell("cc -ffast-math -c rule.c", tmp_path).stderr


def test_only_the_routines_that_are_needed_are_printed():
    assert "gamma" not in shape_of("uniform-midrange").export("fortran")
    assert "gamma" in shape_of("gamma-shape").export("fortran", name="rule").partition("contains")[2]


def test_a_chosen_constant_becomes_an_argument():
    module = {}
    exec(shape_of("uniform-midrange").export("python", arguments=["g1"]), module)
    assert module["log_lr"](10, 1, 1, g1=1) == pytest.approx((0, 10 * math.log(2)))
    assert math.isnan(module["log_lr"](10, 1, 1, g1=-1)[0])


TITLES = st.lists(
    st.sampled_from([*'\n\r\\"?/*%{ \0\u2028\x85', "??/", '"""', "x" * 47]) | st.characters(), max_size=30
).map("".join)


@settings(max_examples=40)
@given(TITLES)
@example('"')
@example("x" * 95 + "\\ y")
def test_a_title_stays_in_its_comment(title):
    titled = replace(interface(), title=title)
    header = TARGETS["c"](titled).source().partition("\n\n")[0]
    for line in header.splitlines():
        assert line.startswith("//")
        assert not line.rstrip().endswith(("\\", "??/"))
    docstring, first, *_ = ast.parse(TARGETS["python"](titled).source()).body
    assert "The decisions" in docstring.value.value
    assert ast.unparse(first) == "import math"


@given(st.lists(st.text(max_size=70), max_size=8))
@example(["v", "V", "v_2", "if", "θ", "theta"])
def test_names_are_legal_and_distinct(wishes):
    scope = Names(["IF"], case_sensitive=False)
    names = [scope.name(i, identifier(wish)).lower() for i, wish in enumerate(wishes)]
    assert len({*names, "if"}) == len(wishes) + 1
    assert all(re.fullmatch("[a-z][a-z0-9_]{0,62}", name) for name in names)


def test_a_search_is_refused_with_the_reason():
    search = Function("search", (), ("real",), (), opaque=Opaque(print, "it needs a global search"))
    entries = (Entry("log_lr", "", "plain", (), Call(search, ())),)
    with pytest.raises(UnavailableError, match="cannot be exported: it needs a global search"):
        TARGETS["c"](replace(interface(), entries=entries))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "cobol"}, "Choose one of c, fortran"),
        ({"language": "c", "name": ""}, "name of an export"),
        ({"language": "c", "arguments": ["g2"]}, "no constant g2.*V, g0, g1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ArgumentError, match=message):
        shape_of("uniform-midrange").export(**options)


def test_the_command_names_the_module_after_its_output(tmp_path):
    output = tmp_path / "mid.py"
    words = ["export", MIDRANGE, "--to", "python", "--set", "g1=1", "--argument", "V", "-o", str(output)]
    assert CliRunner().invoke(main, words).exit_code == 0
    module = {}
    exec(output.read_text(), module)
    assert "import mid\n" in module["__doc__"]
    assert module["log_lr"](10, 1, 1, V=4) == pytest.approx((0, 10 * math.log(2)))


def test_the_command_prints_the_source_or_a_message():
    assert (
        "void uniform_midrange_log_lr(" in CliRunner().invoke(main, ["export", MIDRANGE, "--to", "C"]).stdout
    )
    refused = CliRunner().invoke(main, ["export", MIDRANGE, "--to", "cobol"])
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "Choose one of" in refused.stderr
