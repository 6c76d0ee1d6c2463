"""Special functions, as kernel routines."""

from symtrunc.kernel.special.replace import replace_special
from symtrunc.kernel.special.stirling import split_stirling

__all__ = ["replace_special", "split_stirling"]
