"""The stopping boundary on the data's scale."""

from symtrunc.boundary.front import Boundary
from symtrunc.boundary.limiting import Limit, limit
from symtrunc.boundary.plotting import plot

__all__ = ["Boundary", "Limit", "limit", "plot"]
