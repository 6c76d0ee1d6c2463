"""`symtrunc derive`."""

from typing import Any

import click

from symtrunc.cli.options import json_option, print_json, problem_argument
from symtrunc.report import PARTS
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.shape import Shape, derive

part_option = click.option(
    "--part", "parts", type=click.Choice(list(PARTS)), multiple=True, help="Write only this part. Repeatable."
)


@click.command()
@problem_argument
@click.option("--full", is_flag=True, help="Add each supremum with its maximiser and the reasons.")
@part_option
@json_option
def command(problem: Problem, full: bool, parts: tuple[str, ...], as_json: bool) -> None:
    """Derive the test and print its formulas."""
    if sum(map(bool, (full, parts, as_json))) > 1:
        raise click.UsageError("Give only one of --full, --part and --json.")
    shape = derive(problem)
    if as_json:
        print_json(_described(shape))
        return
    for number, section in enumerate(shape.sections("text", list(PARTS) if full else parts)):
        click.echo("\n" * bool(number) + section, nl=False)


def _described(shape: Shape) -> dict[str, Any]:
    """The shape's own expressions, as SymPy prints them."""
    (n, s, m), family = shape.arguments, shape.problem.family
    formulas = ("b", "domain", "provisos", "sup", "sup_H0", "sup_H1")
    return {
        "title": shape.problem.title,
        "method": shape.method,
        "proved_global": shape.proved_global,
        "n": str(n),
        "means": {str(name): str(Y) for name, Y in zip(s, family.Y.values(), strict=True)},
        "maxima": {str(name): str(T) for name, T in zip(m, family.T.values(), strict=True)},
        "constants": {str(name): str(value) for name, value in shape.problem.constants.items()},
        **{name: str(getattr(shape, name)) for name in formulas},
        "log_lr": [str(ratio) for ratio in shape.log_lr],
    }
