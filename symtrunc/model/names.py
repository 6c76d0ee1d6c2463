"""Names in declarations: their spelling, and what to say of an unknown one."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from sympy import Symbol

from symtrunc.errors import DeclarationError

CONNECTIVES = ("and", "or", "not")


def spelling(name: str) -> str:
    """Return one spelling for letters that look alike, such as the micro sign and mu."""
    return unicodedata.normalize("NFKC", name.strip())


def symbol_named(name: str, where: str) -> Symbol:
    name = spelling(name)
    if not name.isidentifier() or name in CONNECTIVES:
        raise DeclarationError(
            f"{where}: {name!r} cannot be a name. Use letters, digits and _, and start with a letter."
        )
    return Symbol(name, real=True)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest known word or else lists them all."""
    words = sorted(set(known))
    folded = {other.casefold(): other for other in words}
    if near := get_close_matches(word.casefold(), folded, n=1):
        return f" Did you mean {folded[near[0]]}?"
    return f" Known here: {', '.join(words)}." if words else ""


def listed(symbols: Iterable[Symbol]) -> str:
    return ", ".join(sorted(map(str, symbols)))
