"""What the commands share. Every command is imported at the start, so what is slow is imported lazily."""

import json
import math
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

lazy from symtrunc.model.problem_file import load

type Callback = Callable[..., None]
type Cost = float | tuple[float, float]

_IMAGES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


def assignments(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    """The click callback of a repeatable NAME=VALUE option. Values stay text, so decimals stay exact."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise click.BadParameter(f"{text!r} is not of the form NAME=VALUE.")
        if name in values:
            raise click.BadParameter(f"{name} is given twice.")
        values[name] = value
    return values


def problem_argument(callback: Callback) -> Callback:
    """Add PROBLEM and `--set`. The command gets `problem`, a Problem with those constants."""

    @click.argument("problem", type=click.Path(exists=True, dir_okay=False, path_type=Path))
    @click.option(
        "--set",
        "constants",
        metavar="NAME=VALUE",
        multiple=True,
        callback=assignments,
        help="Give a constant another value. Repeatable.",
    )
    @wraps(callback)
    def with_problem(problem: Path, constants: dict[str, str], **others: Any) -> None:
        if (output := others.get("output")) and Path(output).exists() and problem.samefile(output):
            raise click.ClickException(f"{output} is the problem file. Give the output another name.")
        loaded = load(problem)
        callback(problem=loaded.with_constants(constants) if constants else loaded, **others)

    return with_problem


def read_cost(context: click.Context, option: click.Parameter, text: str | None) -> Cost | None:
    if text is None:
        return None
    try:
        costs = [float(part) for part in text.split(",")]
    except ValueError:
        costs = []
    if len(costs) not in (1, 2) or not all(0 < cost < 1 for cost in costs):
        raise click.BadParameter(
            f"{text!r} is not a cost: give one number strictly between 0 and 1, as in 0.001, "
            "or two, as in 0.001,0.01."
        )
    return costs[0] if len(costs) == 1 else (costs[0], costs[1])


def cost_option(required: bool = True, default: str | None = None) -> Callable[[Callback], Callback]:
    """Add `--c`. The command gets `c`: a number, a pair, or None where it is optional and left out."""
    return click.option(
        "--c",
        metavar="C[,C1]",
        callback=read_cost,
        help="The cost of one observation (not an error rate), or a pair: for rejecting H0, and H1.",
        **({"required": required} if default is None else {"default": default, "show_default": True}),
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write to this file. It is replaced only if the command succeeds.",
)


def image_path(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """The click callback of an option that names an image to write."""
    if path and path.suffix.lower() not in _IMAGES:
        raise click.BadParameter(f"{path} must end in one of {', '.join(_IMAGES)}.")
    return path


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yield a scratch path with the name of `output`, and move it there if the block succeeds."""
    if output.exists() and not output.is_file():
        yield output  # a device or a pipe is written to, never replaced
        return
    target = output.resolve()
    if not target.parent.is_dir():
        raise click.ClickException(f"cannot write {output}: there is no folder {output.parent}")
    with TemporaryDirectory(dir=target.parent, prefix=".symtrunc-") as folder:
        scratch = Path(folder, output.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def write_output(text: str, output: Path | None) -> None:
    """Write text, ended by a newline, to the file or to standard output."""
    text = text.removesuffix("\n") + "\n"
    if output is None:
        click.echo(text, nl=False)
        return
    with replacing(output) as scratch:
        scratch.write_text(text)


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def print_json(result: dict[str, Any]) -> None:
    """Print strict JSON: an infinity is "inf" or "-inf", and NaN is null."""
    click.echo(json.dumps(_strict(result), allow_nan=False))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar on standard error, if that is a terminal. Yields a function that takes the amount done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
