"""`symtrunc new`."""

from pathlib import Path

import click

from symtrunc.cli.options import output_option, write_output
lazy from symtrunc.model.catalogue import template


@click.command()
@click.argument("family")
@output_option
def command(family: str, output: Path | None) -> None:
    """Write a problem file for a named family, to edit.

    `symtrunc families` lists the names. An existing file is never replaced, since it may hold your edits.
    """
    if output and output.is_file():
        raise click.ClickException(f"{output} exists already. Delete it, or give another name.")
    write_output(template(family), output)
