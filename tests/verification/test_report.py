import sympy as sp

from symtrunc.verification.report import Check, Comparison, Coverage, Report

GOOD = Comparison("1.0", "1.0", 1e-52, 1e-45, "a = 1.0")
BAD = Comparison("2.0", "1.0", 0.5, 1e-45, f"data {list(range(40))}", "The best is at a = 3.0.")
m, g0 = sp.symbols("m g0")


def test_a_check_of_nothing_does_not_pass():
    assert not Report("", 50, (Check("b", ()),)).ok


def test_a_check_with_many_gaps_is_incomplete_and_says_why():
    report = Report("", 50, (Check("b", (GOOD,) * 7, ("it diverged",) * 2),))
    assert not report.ok
    assert "INCOMPLETE" in repr(report)
    assert "Not checked at 2 point(s), since it diverged: b." in repr(report)
    assert Check("b", (GOOD,) * 8, ("it diverged",) * 2).status == "passed"


def test_a_failure_outranks_a_larger_error_that_is_allowed():
    loose = Comparison("9", "1", 4.0, 5.0, "")
    assert Check("sup", (loose, BAD, GOOD)).worst is BAD


def test_text_names_the_fault_and_fits_a_terminal():
    text = repr(Report("Title", 50, (Check("sup", (GOOD, BAD)),), (Coverage("sup", 1, (m > g0,)),)))
    assert text.startswith("Title: FAILED")
    assert "sup is 2.0, but should be 1.0, at data [0, 1, 2, 3, 4, 5, ..., 34," in text
    assert "Not reached in sup: m > g0" in text
    assert max(map(len, text.splitlines())) <= 110


def test_html_typesets_conditions_and_keeps_text_as_text():
    odd = sp.Symbol(r"<i>\href{x}")
    coverage = (Coverage("sup_H0", 1, (m < g0, odd > 0)),)
    page = Report("<script>$1 or $2", 50, (Check("sup_H0", (GOOD,)),), coverage)._repr_html_()
    assert r"\(m &lt; g_{0}\)" in page
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script", "<i>", r"\href", "$1"))
