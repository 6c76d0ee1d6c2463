"""The command line. Each module here but `options` defines one click command, named `command`."""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from symtrunc.errors import SymtruncError
from symtrunc.model.names import did_you_mean


class Commands(click.Group):
    """Imports only the command that is called, and turns the user's errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if module.name != "options"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and args[0] not in (names := self.list_commands(ctx)):
            ctx.fail(f"No such command {args[0]!r}.{did_you_mean(args[0], names)}")
        return super().resolve_command(ctx, args)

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
    # SymPy makes many objects and little garbage, so collect seldom, and not at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected stream on Windows has no Greek letters
