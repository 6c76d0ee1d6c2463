"""What a verification found."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "FAILED", "not checked"]


@dataclass(frozen=True)
class Comparison:
    """A claimed value against its reference. The error is |claimed - expected| / (1 + |expected|)."""

    claimed: str
    expected: str
    error: float
    tolerance: float
    where: str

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
    missed: tuple[str, ...]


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
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self._heading(), "", *table, "", *self._remarks()]).rstrip()

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: tuple[str, ...] | list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        head, *body = self._rows()
        rows = "".join(f"<tr>{tagged('td', row)}</tr>" for row in body)
        table = f"<table><tr>{tagged('th', head)}</tr>{rows}</table>"
        return f"<p>{tagged('b', [self._heading()])}</p>{table}<ul>{tagged('li', self._remarks())}</ul>"

    def _heading(self) -> str:
        statuses = {check.status for check in self.checks}
        verdict = "passed" if self.ok else "FAILED" if "FAILED" in statuses else "INCOMPLETE"
        return f"{self.title or 'Verification'}: {verdict} (reference at {self.dps} digits)"

    def _rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [("check", "result", "points", "worst error", "allowed", "where")]
        for check in self.checks:
            worst = check.worst
            found = ("", "", "")
            if worst:
                found = (
                    f"{worst.error:.2g}",
                    f"{worst.tolerance:.1g}",
                    _shortened(worst.where, 48) * bool(worst.error),
                )
            rows.append((check.name, check.status, str(len(check.comparisons)), *found))
        return rows

    def _remarks(self) -> list[str]:
        remarks = []
        for check in self.checks:
            if (worst := check.worst) and not worst.ok:
                remarks.append(
                    f"{check.name} is {worst.claimed}, but should be {worst.expected}, at {worst.where}."
                )
            for reason in dict.fromkeys(check.skipped):
                remarks.append(
                    f"{check.name} was not checked at {check.skipped.count(reason)} point(s): {reason}."
                )
        if self.coverage:
            counts = (f"{c.formula} {c.reached}/{c.reached + len(c.missed)}" for c in self.coverage)
            remarks.append(f"Cases reached: {', '.join(counts)}.")
        for each in self.coverage:
            remarks += [f"Not reached in {each.formula}: {_shortened(case, 100)}" for case in each.missed]
        return [*remarks, *self.notes]


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."
