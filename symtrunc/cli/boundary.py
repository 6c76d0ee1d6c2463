"""symtrunc boundary"""

from pathlib import Path

import click

from symtrunc.cli.options import (
    Callback,
    Cost,
    assignments,
    cost_option,
    output_option,
    problem_argument,
    write_output,
)
lazy import symtrunc as st
lazy from symtrunc.model.problem import Problem

_MOST_ROWS = 10**6


def chart_options(callback: Callback) -> Callback:
    """Add `--statistic`, `--given` and `--at`."""
    options = [
        click.option(
            "--statistic", metavar="FORMULA", help="Use this in place of the tested quantity's estimate."
        ),
        click.option(
            "--given",
            metavar="FORMULA",
            multiple=True,
            callback=lambda context, option, texts: texts or None,
            help="A statistic to hold fixed. Repeatable.",
        ),
        click.option(
            "--at",
            metavar="NAME=VALUE",
            multiple=True,
            callback=assignments,
            help="The value of a given statistic. Repeatable.",
        ),
    ]
    for option in reversed(options):
        callback = option(callback)
    return callback


def numbers(name: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{name} needs a number, not {text!r}.", param_hint="--at") from None


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    sizes: list[int] = []
    for part in text.split(","):
        fields = [int(each) if each.strip().isdecimal() else 0 for each in part.split(":")]
        first, last, step = [fields[0], *(fields[1:] or fields), 1][:3]
        if len(fields) > 3 or not all(fields) or not 0 <= (last - first) // step < _MOST_ROWS - len(sizes):
            raise click.BadParameter(
                f"{text!r} does not list up to {_MOST_ROWS} sizes, as 1:20 or 5,10:100:10 do."
            )
        sizes += range(first, last + 1, step)
    return sizes


@click.command("boundary")
@problem_argument
@cost_option(required=False)
@chart_options
@click.option(
    "--table",
    type=click.Choice(["text", "csv", "latex"]),
    is_flag=False,
    flag_value="text",
    help="Print the edges over n. It needs --c, and --at for each given statistic.",
)
@click.option(
    "--n", "sizes", metavar="FIRST:LAST[:STEP],...", callback=_sizes, help="The table's sample sizes."
)
@click.option("--latex", is_flag=True, help="Print the formulas as LaTeX.")
@click.option("--to", "language", metavar="LANGUAGE", help="Write the test and its boundary as source code.")
@click.option("--verify", is_flag=True, help="Check against mpmath. The exit status is 1 unless that passes.")
@output_option
def command(
    problem: Problem,
    c: Cost | None,
    statistic: str | None,
    given: tuple[str, ...] | None,
    at: dict[str, str],
    table: str | None,
    sizes: list[int] | None,
    latex: bool,
    language: str | None,
    verify: bool,
    output: Path | None,
) -> None:
    """Solve the stopping rule for the estimate of the quantity under test."""
    if (sizes or at) and not table:
        table, latex = "latex" if latex else "text", False
    if sum(map(bool, (table, latex, language, verify))) > 1:
        raise click.UsageError("Choose one of --table, --latex, --to and --verify.")
    if table and c is None:
        raise click.UsageError("A table needs a cost: add --c 0.001, say.")
    values = {name: numbers(name, text) for name, text in at.items()}
    if any(len(each) > 1 for each in values.values()):
        raise click.UsageError("A table takes one value for each given statistic.")
    boundary = st.derive(problem).boundary(c, statistic=statistic, given=given)
    context = click.get_current_context()
    if verify:
        report = boundary.verify()
        write_output(repr(report), output)
        context.exit(0 if report.ok else 1)
    elif table:
        place = {name: value for name, (value,) in values.items()}
        boundary.values(place)  # a name such as c must not pass for an argument
        write_output(getattr(boundary.table(sizes, **place), table)(), output)
    elif language:
        write_output(boundary.export(language, (output or context.params["problem"]).stem), output)
    else:
        write_output(boundary.latex() if latex else str(boundary), output)
