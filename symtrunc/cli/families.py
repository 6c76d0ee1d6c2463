"""`symtrunc families`."""

import click


@click.command()
def command() -> None:
    """List the named families that `symtrunc new` can start from."""
    from symtrunc.model.catalogue import families

    named = families()
    width = max(map(len, named))
    click.echo("\n".join(f"{name:{width}}  {description}" for name, description in named.items()))
