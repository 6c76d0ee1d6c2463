"""The reference problems in `cases/`, derived once for each process."""

import json
from functools import cache
from pathlib import Path

import symtrunc as st

CASES = Path(__file__).parent / "cases"
ANSWERS = {path.stem: json.loads(path.read_text()) for path in sorted(CASES.glob("*.json"))}
SOLVABLE = [name for name, answer in ANSWERS.items() if "refuse" not in answer]
REFUSED = [name for name, answer in ANSWERS.items() if "refuse" in answer]


def problem_of(name):
    return st.load(CASES / f"{name}.toml")


@cache
def shape_of(name):
    return st.derive(problem_of(name))


@cache
def rule_of(name):
    return shape_of(name).lambdify()
