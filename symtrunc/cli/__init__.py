"""The command line. Each module here but `options` defines one click command, named `command`."""

import atexit
import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from symtrunc.errors import SymtruncError

COMMANDS = {
    module.name: import_module(f"{__name__}.{module.name}").command
    for module in pkgutil.iter_modules(__path__)
    if module.name != "options"
}


class Commands(click.Group):
    """Turns the user's errors into messages."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SymtruncError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from error


@click.group(
    "symtrunc", cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="symtrunc", prog_name="symtrunc")
def main() -> None:
    """Derive, check, run and export sequential tests for families with unknown end points.

    PROBLEM is a TOML file that declares a family and two hypotheses. `symtrunc new` writes one to start from.
    """
    # SymPy makes many objects and little garbage, so collect seldom, and not at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
