"""Roots and searches: the routines that find them, and the pass that puts those in their place."""

from symtrunc.kernel.solvers.replace import replace_roots

__all__ = ["replace_roots"]
