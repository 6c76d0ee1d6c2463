"""`symtrunc latex`."""

from pathlib import Path

import click

from symtrunc.cli.derive import part_option
from symtrunc.cli.options import output_option, problem_argument, write_output
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.shape import derive


@click.command()
@problem_argument
@click.option("--standalone", is_flag=True, help="Write a whole document, with the derivation.")
@part_option
@output_option
def command(problem: Problem, standalone: bool, parts: tuple[str, ...], output: Path | None) -> None:
    """Write the test as LaTeX.

    By default this is the log-likelihood ratios, the stopping rule and its boundary, to paste into a paper
    that loads amsmath.
    """
    write_output(derive(problem).latex(standalone, parts), output)
