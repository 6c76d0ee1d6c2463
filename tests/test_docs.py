"""Every snippet of the manual runs, shows real output, and links to something that exists."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from symtrunc.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_command(line):
    if set(line) & set("|<>"):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path}
        return subprocess.check_output(line, shell=True, text=True, env=environment, stderr=subprocess.STDOUT)
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def run_console(block):
    """Run each command. The lines shown under it must be in its output, where … marks an omission."""
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE):
        if "symtrunc " in line:
            output = " ".join(run_command(line).split())
            for part in re.split(r"…|\.\.\.", shown):
                assert " ".join(part.split()) in output


@each_page
def test_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "manual"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            run_console(block)
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", block)):
            Path(name[1]).write_text(block)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_readme_lists_every_page_and_gives_the_command_that_ci_runs():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in readme
