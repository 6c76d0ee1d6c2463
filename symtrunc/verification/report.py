"""What a verification found."""

import html
import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy.logic.boolalg import Boolean

Status = Literal["passed", "FAILED", "not checked"]
_WIDTH = 110
_HEADINGS = ("check", "result", "points", "worst error", "allowed", "where")
_SYMBOLS = {
    "b": "b",
    "sup": r"\sup \ell",
    "sup_H0": r"\sup_{H_0} \ell",
    "sup_H1": r"\sup_{H_1} \ell",
    "log_lr[0]": r"\log \Lambda_0",
    "log_lr[1]": r"\log \Lambda_1",
}


@dataclass(frozen=True)
class Comparison:
    """A claimed value against its reference. The error is |claimed - expected| / (1 + |expected|)."""

    claimed: str
    expected: str
    error: float
    tolerance: float
    where: str
    evidence: str = ""

    @property
    def ok(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Check:
    """The comparisons made of one result, and the reason for each one that could not be made."""

    name: str
    comparisons: tuple[Comparison, ...]
    skipped: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        """A check passes if nothing disagrees and at least four in five comparisons could be made."""
        if not all(comparison.ok for comparison in self.comparisons):
            return "FAILED"
        return "passed" if len(self.comparisons) >= max(1, 4 * len(self.skipped)) else "not checked"

    @property
    def worst(self) -> Comparison | None:
        """The failure with the largest error, or else the comparison with it."""
        return max(self.comparisons, key=lambda each: (not each.ok, each.error), default=None)


@dataclass(frozen=True)
class Coverage:
    """Which cases of a formula were reached, and the conditions of those that were not."""

    formula: str
    reached: int
    missed: tuple[Boolean, ...]


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `verify`. `report["b"]` is the check of that name."""

    title: str
    dps: int
    checks: tuple[Check, ...]
    coverage: tuple[Coverage, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every check was made and passed."""
        return all(check.status == "passed" for check in self.checks)

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def __repr__(self) -> str:
        rows = [_HEADINGS, *map(_row, self.checks)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        missed = [
            _shortened(f"Not reached in {each.formula}: {condition}", _WIDTH)
            for each in self.coverage
            for condition in each.missed
        ]
        remarks = [textwrap.fill(remark, _WIDTH, subsequent_indent="  ") for remark in self._remarks()]
        return "\n".join([self._heading(), "", *table, "", *remarks, *missed]).rstrip()

    def _repr_html_(self) -> str:
        rows = ["".join(f"<th>{heading}</th>" for heading in _HEADINGS)]
        for name, *rest in map(_row, self.checks):
            rows.append("".join(f"<td>{cell}</td>" for cell in (_name(name), *map(_verbatim, rest))))
        items = [_verbatim(remark) for remark in self._remarks()]
        for each in self.coverage:
            items += [f"Not reached in {_name(each.formula)}: {_typeset(when)}" for when in each.missed]
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        remarks = "".join(f"<li>{item}</li>" for item in items)
        return f"<p><b>{_verbatim(self._heading())}</b></p><table>{table}</table><ul>{remarks}</ul>"

    def _heading(self) -> str:
        statuses = {check.status for check in self.checks}
        verdict = "passed" if self.ok else "FAILED" if "FAILED" in statuses else "INCOMPLETE"
        return f"{self.title or 'Verification'}: {verdict} (reference at {self.dps} digits)"

    def _remarks(self) -> list[str]:
        remarks = []
        for check in self.checks:
            if (worst := check.worst) and not worst.ok:
                finding = f"{check.name} is {worst.claimed}, but should be {worst.expected}"
                remarks.append(f"{finding}, at {_abridged(worst.where)}. {worst.evidence}".rstrip())
        gaps: dict[tuple[str, int], list[str]] = {}
        for check in self.checks:
            for gap in Counter(check.skipped).items():
                gaps.setdefault(gap, []).append(check.name)
        for (reason, count), names in gaps.items():
            remarks.append(f"Not checked at {count} point(s), since {reason}: {', '.join(names)}.")
        if self.coverage:
            counts = (f"{c.formula} {c.reached}/{c.reached + len(c.missed)}" for c in self.coverage)
            remarks.append(f"Cases reached: {', '.join(counts)}.")
        return [*remarks, *self.notes]


def _row(check: Check) -> tuple[str, ...]:
    found = ("", "", "")
    if worst := check.worst:
        where = _shortened(re.sub(r"(\.\d{4})\d+", r"\1", worst.where), 44) if worst.error else ""
        found = f"{worst.error:.2g}", f"{worst.tolerance:.1g}", where
    return check.name, check.status, str(len(check.comparisons)), *found


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def _abridged(where: str) -> str:
    """Leave out the middle of a long list of data; `Comparison.where` has it all."""
    entries = where.split(", ")
    return ", ".join([*entries[:6], "...", *entries[-6:]] if len(entries) > 16 else entries)


def _verbatim(text: str) -> str:
    """Text in which neither the browser nor MathJax finds markup."""
    escaped = html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    return f'<span class="tex2jax_ignore mathjax_ignore">{escaped}</span>'


def _name(name: str) -> str:
    return rf"\({_SYMBOLS[name]}\)" if name in _SYMBOLS else name


def _typeset(condition: Boolean) -> str:
    if all(re.fullmatch(r"[\w′]+", symbol.name) for symbol in condition.atoms(sp.Symbol)):
        return rf"\({html.escape(sp.latex(condition))}\)"
    return _verbatim(str(condition))
