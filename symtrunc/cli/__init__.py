"""The command line. Each module here but `options` defines one click command, named `command`."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from symtrunc.errors import SymtruncError


class Commands(click.Group):
    """Imports only the command that is called, and turns the user's errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if module.name != "options"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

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


@click.group("symtrunc", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="symtrunc", prog_name="symtrunc")
def main() -> None:
    """Derive, check, run and export sequential tests for families with unknown end points.

    PROBLEM is a TOML file that declares a family and two hypotheses. `symtrunc new` writes one to start from.
    """
