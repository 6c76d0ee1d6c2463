"""Formulas for people: LaTeX, notebooks and terminals."""

# Each part, and the heading under which it stands.
PARTS = {
    **dict.fromkeys(("family", "b", "domain"), "Family"),
    "hypotheses": "Hypotheses",
    "statistics": "Sufficient statistics",
    "sups": "Suprema",
    **dict.fromkeys(("log_lr", "rule"), "Stopping rule"),
    "boundary": "Boundary",
    **dict.fromkeys(("method", "testability"), "Validity"),
}
RESULTS = ("log_lr", "rule", "boundary")
SUMMARY = tuple(part for part in PARTS if part != "sups")
