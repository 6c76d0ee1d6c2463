"""symtrunc verify"""

from dataclasses import asdict

import click

from symtrunc.cli.options import json_option, print_json, problem_argument, progress
lazy import symtrunc as st
lazy from symtrunc.model.problem import Problem


@click.command("verify")
@problem_argument
@click.option("--dps", type=int, default=50, show_default=True, help="Decimal digits of the reference.")
@json_option
def command(problem: Problem, dps: int, as_json: bool) -> None:
    """Check the derived test against quadrature and a search.

    The exit status is 1 unless every check was made and passed.
    """
    with progress("Verifying"):
        report = st.derive(problem).verify(dps=dps)
    if as_json:
        checks = {
            check.name: {
                "status": check.status,
                "points": len(check.comparisons),
                "skipped": check.skipped,
                "worst": check.worst and asdict(check.worst),
            }
            for check in report.checks
        }
        cases = {
            each.formula: {"reached": each.reached, "missed": [str(condition) for condition in each.missed]}
            for each in report.coverage
        }
        print_json({"ok": report.ok, "checks": checks, "cases": cases, "notes": report.notes})
    else:
        click.echo(report)
    click.get_current_context().exit(0 if report.ok else 1)
