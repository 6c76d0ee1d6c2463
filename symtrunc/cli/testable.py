"""`symtrunc testable`."""

import click

from symtrunc.cli.options import json_option, print_json, problem_argument
lazy from symtrunc.bayes.testability import testability
lazy from symtrunc.model.problem import Problem

_FIELDS = ("testable", "criterion", "d", "epsilon", "covariance_bound", "error_bound", "proved", "reason")


@click.command()
@problem_argument
@json_option
def command(problem: Problem, as_json: bool) -> None:
    """Say whether the hypotheses are d-testable.

    Where they are, the derived test is the limit of the Bayes tests as the cost of an observation goes to 0.
    The answer is yes with a criterion and d, no with a witness, or undecided.
    """
    verdict = testability(problem)
    if not as_json:
        click.echo(verdict)
        return
    witness: dict[str, object] | None = None
    if found := verdict.witness:
        first, second = ({str(key): str(value) for key, value in at.items()} for at in (found.H0, found.H1))
        witness = {"t": str(found.t), "H0": first, "H1": second}
    print_json({name: getattr(verdict, name) for name in _FIELDS} | {"witness": witness})
