"""`symtrunc simulate`, and the options that it shares with `calibrate` and `run`."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import wraps
from itertools import product
from pathlib import Path
from typing import Any

import click
lazy import matplotlib
lazy from matplotlib import pyplot

from symtrunc.cli.options import (
    Callback,
    Cost,
    assignments,
    cost_option,
    image_path,
    json_option,
    print_json,
    problem_argument,
    progress,
    replacing,
)
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.shape import derive
lazy from symtrunc.simulation.results import Simulation

_MOST_POINTS = 10_000
_OUTER_COMMA = r",(?![^(]*\))"


def size_options(callback: Callback) -> Callback:
    """Add `--min-n` and `--max-n`."""
    size: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}
    least = click.option("--min-n", default=1, help="Do not decide before N observations.", **size)
    return least(click.option("--max-n", help="Stop undecided after N observations.", **size)(callback))


def executor_options(callback: Callback) -> Callback:
    """Add `--threads` and `--scheduler`. The command gets `executor`."""

    @click.option(
        "--threads", type=click.IntRange(1), metavar="N", help="Simulate on N threads.  [default: all cores]"
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Simulate on the Dask cluster with this scheduler.")
    @wraps(callback)
    def with_executor(threads: int | None, scheduler: str | None, **others: Any) -> None:
        if threads and scheduler:
            raise click.UsageError("Give --threads or --scheduler, not both.")
        callback(executor=scheduler or threads, **others)

    return with_executor


def _grid(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[dict[str, str]]:
    pairs = [pair for text in texts for pair in re.split(r",(?=\s*\w+\s*=)", text)]
    axes = {
        name: [value for part in re.split(_OUTER_COMMA, text) for value in _values(part)]
        for name, text in assignments(context, option, pairs).items()
    }
    if math.prod(map(len, axes.values())) > _MOST_POINTS:
        raise click.BadParameter(f"The grid has more than {_MOST_POINTS} points.")
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _values(text: str) -> list[str]:
    """Spell out a range, in decimals, so that its last value is met exactly."""
    if ":" not in text:
        return [text]
    with suppress(ValueError, ArithmeticError):
        first, last, step = map(Decimal, text.split(":"))
        if 0 <= (steps := (last - first) / step) < _MOST_POINTS:
            return [str(first + k * step) for k in range(int(steps) + 1)]
    raise click.BadParameter(
        f"{text!r} is not FIRST:LAST:STEP with up to {_MOST_POINTS} values, as 0:1:0.1 is."
    )


@click.command()
@problem_argument
@cost_option()
@click.option(
    "--at",
    "points",
    metavar="NAME=VALUES",
    multiple=True,
    callback=_grid,
    help="A parameter's true value: a number, a formula in the others and the constants, a list such as "
    "1,2,5, or FIRST:LAST:STEP. Give one for each parameter.",
)
@click.option(
    "--runs",
    type=float,
    default=10_000,
    show_default=True,
    metavar="N",
    help="Runs at each point, as in 1e6.",
)
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Repeat an earlier result.  [default: random]"
)
@size_options
@click.option("--importance", is_flag=True, help="Weigh the runs, to measure errors too rare to count.")
@executor_options
@click.option(
    "--plot",
    "output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=image_path,
    help="Draw the curves of a grid, or the sample sizes of one point, in this image file.",
)
@click.option(
    "--along", metavar="FORMULA", help="The plot's horizontal axis.  [default: a parameter that varies]"
)
@json_option
def command(
    problem: Problem,
    c: Cost,
    points: list[dict[str, str]],
    output: Path | None,
    along: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how often the test errs, and how long it takes.

    Several values in --at make a grid. A run that reaches --max-n, by default 100,000, counts as undecided.
    """
    if along and not (output and len(points) > 1):
        raise click.UsageError("--along needs --plot, and several values in --at.")
    rule = derive(problem).lambdify()
    with progress("Simulating", 1) as report:
        sweep = rule.simulate(points, c, progress=report, **options)
    result = sweep if len(sweep) > 1 else sweep[0]
    if as_json:
        print_json({"points": list(map(_record, sweep))} if len(sweep) > 1 else _record(sweep[0]))
    else:
        click.echo(result)
    if output:
        matplotlib.use("agg")
        axes = sweep.plot(along)[0] if len(sweep) > 1 else sweep[0].plot()
        with replacing(output) as scratch:
            pyplot.savefig(scratch, dpi=200)
        pyplot.close(axes.get_figure(root=True))
        click.echo(f"Wrote {output}.", err=True)


def _record(simulation: Simulation) -> dict[str, Any]:
    """JSON has no key for None."""
    return {
        name: {key or "undecided": entry for key, entry in value.items()}
        if isinstance(value, Mapping)
        else value
        for name, value in vars(simulation).items()
    }
