"""Whole reports on the reference problems and on some with awkward names, each written once."""

from functools import cache
from pathlib import Path

import symtrunc as st
from symtrunc.report import PARTS
from symtrunc.report.parts import Parts
from tests import reference

OWN = {path.stem: path for path in sorted((Path(__file__).parent / "problems").glob("*.toml"))}
NAMES = [*reference.SOLVABLE, *OWN]


@cache
def shape_of(name):
    return st.derive(st.load(OWN[name])) if name in OWN else reference.shape_of(name)


@cache
def parts_of(name):
    shape = shape_of(name)
    return Parts(shape.derivation, lambda: shape.boundary(roots=False))


@cache
def blocks_of(name):
    return parts_of(name).blocks(
        [part for part in PARTS if part not in ("testability", "boundary")], headings=True
    )
