"""symtrunc export"""

from pathlib import Path

import click

from symtrunc.cli.options import output_option, problem_argument, write_output
lazy import symtrunc as st
lazy from symtrunc.model.problem import Problem
lazy from symtrunc.targets.export import target_for


@click.command("export")
@problem_argument
@click.option(
    "--to",
    "language",
    required=True,
    metavar="LANGUAGE",
    help="c, fortran, rust, javascript, r, julia, matlab (or octave) or python.",
)
@click.option(
    "--name", help="The module's name or prefix.  [default: the output's or the problem's file name]"
)
@click.option(
    "--argument",
    "arguments",
    metavar="CONSTANT",
    multiple=True,
    help="Take this constant at run time instead of baking it in. Repeatable.",
)
@click.option("--all-arguments", is_flag=True, help="Take every constant at run time.")
@click.option("--self-test", is_flag=True, help="Add a check against reference values from mpmath.")
@output_option
def command(
    problem: Problem,
    language: str,
    name: str | None,
    arguments: tuple[str, ...],
    all_arguments: bool,
    self_test: bool,
    output: Path | None,
) -> None:
    """Write the test as one source file in another language."""
    target_for(language)  # a slip should not wait for the derivation
    if name is None:
        name = (output or click.get_current_context().params["problem"]).stem
    source = st.derive(problem).export(
        language, name, arguments=all_arguments or arguments, self_test=self_test
    )
    write_output(source, output)
