"""`symtrunc families`."""

import click

lazy from symtrunc.model.catalogue import families


@click.command()
def command() -> None:
    """List the named families that `symtrunc new` can start from."""
    named = families()
    width = max(map(len, named))
    click.echo("\n".join(f"{name:{width}}  {description}" for name, description in named.items()))
