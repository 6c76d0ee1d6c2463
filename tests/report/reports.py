"""Whole reports on the reference problems and on some with awkward names, each written once."""

from functools import cache
from pathlib import Path

import symtrunc as st
from symtrunc.report import PARTS
from symtrunc.report.blocks import Heading
from symtrunc.report.parts import Parts
from tests import reference

OWN = {path.stem: path for path in sorted((Path(__file__).parent / "problems").glob("*.toml"))}
NAMES = [*reference.SOLVABLE, *OWN]


@cache
def shape_of(name):
    return st.derive(st.load(OWN[name])) if name in OWN else reference.shape_of(name)


@cache
def parts_of(name):
    return Parts(shape_of(name)._findings)


@cache
def sections_of(name):
    """The verdict is one of three sentences, which is not worth finding for every problem."""
    return dict(parts_of(name).sections([part for part in PARTS if part != "testability"]))


def blocks_of(name):
    return [*(Heading(heading), *blocks) for heading, blocks in sections_of(name).items()]


def ratio_blocks(name):
    ((_, blocks),) = parts_of(name).sections("log_lr")
    return blocks
