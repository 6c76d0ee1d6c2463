from dataclasses import replace

import pytest

from symtrunc.boundary.results import LEVEL, Edge, Span
from tests.boundary.problems import boundary_of


@pytest.mark.parametrize("name", ["uniform-endpoint", "bernoulli"])
def test_a_formula_and_a_root_pass(name):
    assert boundary_of(name).verify().ok


def test_an_edge_at_a_level_one_part_in_ten_thousand_off_is_caught():
    boundary = boundary_of("uniform-endpoint")
    against_h0, (span,) = boundary.solution.spans
    wrong = Span(None, Edge(span.upper.value.xreplace({LEVEL: LEVEL * 1.0001})))
    report = replace(boundary, solution=replace(boundary.solution, spans=(against_h0, (wrong,)))).verify()
    assert not report.ok
    assert [check.name for check in report.checks if check.status != "passed"] == ["boundary of H1"]
