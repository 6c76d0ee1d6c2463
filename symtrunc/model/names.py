"""Names in declarations: their spelling, and what to say of an unknown one."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


def spelling(name: str) -> str:
    """Return one spelling for letters that look alike, such as the micro sign and mu."""
    return unicodedata.normalize("NFKC", name.strip())


def did_you_mean(word: str, known: Iterable[str], advice: str = "") -> str:
    """Return text, with a leading space, offering the nearest known word, or else the list and `advice`."""
    words = sorted(set(known))
    folded = {other.casefold(): other for other in words}
    if near := get_close_matches(word.casefold(), folded, n=1):
        return f" Did you mean {folded[near[0]]}?"
    return f" Known here: {', '.join(words)}." * bool(words) + f" {advice}".rstrip()


def listed(symbols: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, symbols)))
