"""symtrunc plot"""

from pathlib import Path
from typing import Any

import click
lazy import matplotlib
lazy from matplotlib import pyplot

from symtrunc.cli.boundary import chart_options, numbers
from symtrunc.cli.options import image_path, problem_argument, read_cost, replacing
from symtrunc.errors import DataError
lazy import symtrunc as st
lazy from symtrunc.model.data_file import DataFile
lazy from symtrunc.model.problem import Problem


@click.command("plot")
@problem_argument
@click.option(
    "--c",
    "costs",
    metavar="C[,C1]",
    multiple=True,
    default=["0.001"],
    show_default=True,
    callback=lambda context, option, texts: [read_cost(context, option, text) for text in texts],
    help="The cost of one observation (not an error rate), or a pair: for rejecting H0, and H1. Repeatable.",
)
@chart_options
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    help="Draw the path of these observations (CSV or TSV), up to their stop.",
)
@click.option(
    "--column", "columns", metavar="NAME", multiple=True, help="A column of the data, as for `run`."
)
@click.option("--max-n", type=click.IntRange(1), metavar="N", help="The end of the horizontal axis.")
@click.option("--limits", type=float, nargs=2, metavar="LOW HIGH", help="The range of the vertical axis.")
@click.option("--show", is_flag=True, help="Open a window, with a slider for each given statistic.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=image_path,
    help="The image; its suffix gives the format. It is replaced only if the command succeeds.  "
    "[default: the problem's name, as a new .png in this folder]",
)
def command(
    problem: Problem,
    costs: list[Any],
    at: dict[str, str],
    data: Path | None,
    columns: tuple[str, ...],
    show: bool,
    output: Path | None,
    **options: Any,
) -> None:
    """Draw the stopping regions on the data's scale.

    Several values in --at, as in --at t=1,2,3, give a panel each.
    """
    if output is None and not show:
        output = Path(click.get_current_context().params["problem"].with_suffix(".png").name)
        if output.exists():
            raise click.ClickException(f"{output} exists. Name it with -o to replace it.")
    if not show:
        matplotlib.use("agg")
    elif matplotlib.get_backend().lower() == "agg":
        raise click.ClickException("There is no display to open a window on. Write a file with -o.")
    shape, slices = st.derive(problem), {name: numbers(name, text) for name, text in at.items()}
    if data is None:
        is_single = all(len(values) == 1 for values in slices.values())
        axes = shape.plot(costs, at=slices, sliders=show and is_single, **options)
    else:
        axes = _with_data(shape, costs, data, columns, at=slices, **options)
    figure = (axes[0] if hasattr(axes, "shape") else axes).figure
    if output:
        with replacing(output) as scratch:
            figure.savefig(scratch, dpi=200)
        click.echo(f"Wrote {output}.", err=True)
    if show:
        pyplot.show()
    pyplot.close(figure)


def _with_data(shape: Any, costs: list[Any], data: Path, columns: tuple[str, ...], **options: Any) -> Any:
    coordinates = [symbol.name for symbol in shape.problem.family.observation]
    with click.open_file(str(data), "rb") as stream:
        try:
            rows = (row for block in DataFile(stream, coordinates, columns) for row in block.values)  # type: ignore[arg-type]
            return shape.plot(costs, data=rows, **options)
        except DataError as error:
            raise DataError(f"{data}: {error}") from error
