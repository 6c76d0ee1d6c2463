"""The prover of signs."""

from symtrunc.derivation.facts import Facts

__all__ = ["Facts"]
