"""A wheel of the checkout holds all that the program needs."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_without_the_checkout(tmp_path):
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with ZipFile(built) as wheel:
        wheel.extractall(site)
        packed = set(wheel.namelist())
    modules = {path.relative_to(ROOT).as_posix() for path in (ROOT / "symtrunc").rglob("*.py")}
    assert modules | {"symtrunc/py.typed", "symtrunc/model/catalogue.toml"} <= packed
    assert "symtrunc = symtrunc.cli:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text()

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import symtrunc; print(symtrunc.__file__)").startswith(str(site))
    python("-m", "symtrunc", "new", "uniform-endpoint", "-o", "end.toml")
    assert "void end_log_lr(" in python("-m", "symtrunc", "export", "end.toml", "--to", "c")


def test_the_citation_names_this_release():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"version: {version}" in (ROOT / "CITATION.cff").read_text().splitlines()
