"""Integrals and sums on the log scale, with their moments, as kernel routines."""

from symtrunc.kernel.totals.replace import replace_totals

__all__ = ["replace_totals"]
