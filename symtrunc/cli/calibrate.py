"""`symtrunc calibrate`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from symtrunc.cli.options import Callback, json_option, print_json, problem_argument, progress
from symtrunc.cli.simulate import executor_options, size_options
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.sequential.rule import Rule
lazy from symtrunc.shape import derive
lazy from symtrunc.simulation.evidence import Calibration


def level_options(required: bool) -> Callable[[Callback], Callback]:
    """Add `--alpha` and `--beta`."""
    alpha, beta = (
        click.option(
            name,
            type=float,
            required=required,
            metavar="P",
            help=f"The greatest probability of wrongly rejecting {hypothesis}.",
        )
        for name, hypothesis in (("--alpha", "H0"), ("--beta", "H1"))
    )
    return lambda callback: alpha(beta(callback))


def calibrated(rule: Rule, alpha: float, beta: float, seed: int = 0, **options: Any) -> Calibration:
    """Calibrate behind a progress bar. The seed is fixed, so that the same data get the same decision."""
    with progress("Calibrating", 1) as report:
        return rule.calibrate(alpha, beta, seed=seed, progress=report, **options)


@click.command()
@problem_argument
@level_options(required=True)
@click.option(
    "--confidence", default=0.99, show_default=True, metavar="P", help="The confidence that both levels hold."
)
@click.option(
    "--tolerance",
    type=float,
    metavar="SHARE",
    help="How far below its level an error is aimed.  [default: 0.05, or more where runs are costly]",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N", help="The seed.")
@size_options
@executor_options
@json_option
def command(problem: Problem, as_json: bool, **options: Any) -> None:
    """Find the costs that hold given error rates.

    The worst error over each hypothesis, nuisance parameters included, is then at most --alpha and --beta.
    Give the pair to the --c of any command.
    """
    calibration = calibrated(derive(problem).lambdify(), **options)
    if as_json:
        print_json(asdict(calibration))
    else:
        click.echo(calibration)
