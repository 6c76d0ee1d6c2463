"""Section 7 of Schwarz (1968): a sequential test for the midrange of a uniform law.

Run `python examples/midrange.py FIGURE.png`. It prints the stopping boundary and saves its plot.
"""

import argparse
from pathlib import Path

import symtrunc as st

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("figure", type=Path, help="where to save the plot")
figure = parser.parse_args().figure

shape = st.derive(st.load(Path(__file__).with_name("midrange.toml")))
print(shape.boundary())
shape.plot([1e-2, 1e-4, 1e-6], at={"t": 2}).figure.savefig(figure, dpi=110)
