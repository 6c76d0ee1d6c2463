"""`symtrunc run`."""

import io
import math
from collections.abc import Sequence

import click

from symtrunc.cli.calibrate import calibrated, level_options
from symtrunc.cli.options import Cost, cost_option, json_option, print_json, problem_argument
from symtrunc.cli.simulate import size_options
from symtrunc.errors import DataError, ObservationError
lazy from symtrunc.model.data_file import DataFile
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.sequential.monitor import Monitor
lazy from symtrunc.shape import derive

_VERDICTS = {"H0": "Accept H0", "H1": "Accept H1", "neither": "The data rule out both hypotheses"}


@click.command()
@problem_argument
@click.argument("data", type=click.File("rb"))
@cost_option(required=False)
@level_options(required=False)
@click.option(
    "--column",
    "columns",
    metavar="NAME",
    multiple=True,
    help="A column's name, or its number from 1. Give one for each coordinate, in order.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where DATA leaves it open.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Drop the first N lines of DATA."
)
@size_options
@json_option
def command(
    problem: Problem,
    data: io.BufferedIOBase,
    c: Cost | None,
    alpha: float | None,
    beta: float | None,
    columns: Sequence[str],
    decimal: str | None,
    skip: int,
    min_n: int,
    max_n: int | None,
    as_json: bool,
) -> None:
    """Run the test on a data file, up to its first stop.

    DATA is CSV or TSV, with one observation a row. Give - for standard input, which is read as it arrives.
    With --alpha and --beta in place of --c, the costs are those that `calibrate` finds.
    """
    if (alpha, beta).count(None) != (0 if c is None else 2):
        raise click.UsageError("Give either --c, or both --alpha and --beta.")
    rule, found = derive(problem).lambdify(), {}
    if alpha is not None and beta is not None:
        calibration = calibrated(rule, alpha, beta, min_n=min_n, max_n=max_n)
        click.echo(calibration, err=True)
        c = found["c"] = calibration.c
    monitor = rule.start(c, min_n=min_n, max_n=max_n)
    coordinates = [symbol.name for symbol in problem.family.observation]
    try:
        table = DataFile(data, coordinates, columns, decimal, skip)
        last_line = _feed(monitor, table)
    except DataError as error:
        raise DataError(f"{getattr(data, 'name', '<stdin>')}: {error}") from error
    for note in table.notes(last_line, monitor.n):
        click.echo(f"Note: {note}.", err=True)
    if as_json:
        log_lr = list(map(float, monitor.log_lr))
        print_json({"decision": monitor.decision, "n": monitor.n, "log_lr": log_lr} | found)
    else:
        click.echo(_summary(problem, monitor))


def _feed(monitor: Monitor, table: DataFile) -> int:
    """Feed the test up to its stop, and return the line of the last observation that it took."""
    for block in table:
        before = monitor.n
        try:
            monitor.feed(block.values)
        except ObservationError as error:
            raise DataError(f"row {block.lines[error.observation - before - 1]}: {error}") from error
        if monitor.stopped:
            break
    return int(block.lines[monitor.n - before - 1])


def _summary(problem: Problem, monitor: Monitor) -> str:
    if monitor.decision:
        lines = [f"{_VERDICTS[monitor.decision]} at n = {monitor.n}."]
    else:
        why = "the limit of --max-n" if monitor.stopped else "where the data end. Keep sampling"
        lines = [f"No decision at n = {monitor.n}, {why}."]
    for index, hypothesis in enumerate((problem.H0, problem.H1)):
        value, threshold = monitor.log_lr[index], monitor.thresholds[index]
        lines.append(
            f"  log_lr against H{index} = {value:.10g}, threshold {threshold:.10g}"
            f"  (H{index}: {hypothesis.xreplace(problem.constants)})"
        )
    if any(map(math.isnan, monitor.log_lr)):
        lines.append("  nan: the likelihood is still unbounded, so these data cannot decide.")
    return "\n".join(lines)
