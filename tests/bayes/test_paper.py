"""The example that goes through the paper."""

import runpy
import sys
from pathlib import Path

from matplotlib.image import imread

SCRIPT = Path(__file__).parents[2] / "examples" / "paper.py"


def test_it_reaches_the_papers_conclusions_and_draws_its_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert [line[:2] for line in lines if line.startswith("§")] == [f"§{number}" for number in range(2, 8)]
    starts = [f"({letter}) d-testable" for letter in "abcd"] + ["The t-test: Not d-", "Without V: Not d-"]
    assert all(any(line.startswith(start) for line in lines) for start in starts)
    assert "The derived region and the paper's differ at 0 of 90000 points." in lines
    for name in ("theorem-1", "theorem-2", "section-7"):
        assert (imread(tmp_path / f"{name}.png")[..., :3].std(axis=2) > 0.1).mean() > 0.005  # it has colour
