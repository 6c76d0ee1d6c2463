"""Identifiers that are legal, distinct and readable in a target language."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

LONGEST = 48  # Fortran and MATLAB allow 63 characters; the rest is room for a suffix


def identifier(text: str) -> str:
    """Return ASCII letters, digits and single underscores, with a letter first.

    >>> identifier("θ₀"), identifier("given.2"), identifier("2 sided")
    ('theta0', 'given_2', 'v2_sided')
    """
    letters = "".join(map(_spell, unicodedata.normalize("NFKD", text.partition("#")[0])))
    word = "_".join(re.findall("[A-Za-z0-9]+", letters))[:LONGEST].rstrip("_")
    return word if word[:1].isalpha() else f"v{word}"


def _spell(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and " LETTER " in name:
        letter = name.split()[-1].replace("LAMDA", "LAMBDA")
        return letter.capitalize() if "CAPITAL" in name else letter.lower()
    return "" if unicodedata.combining(character) else character


class Names:
    """One scope. No two names in it differ by case alone unless `case_sensitive`."""

    def __init__(self, taken: Iterable[str], case_sensitive: bool) -> None:
        self.case_sensitive = case_sensitive
        self.taken = {self._fold(name) for name in taken}
        self.given: dict[Hashable, str] = {}

    def _fold(self, name: str) -> str:
        return name if self.case_sensitive else name.lower()

    def name(self, thing: Hashable, wish: str) -> str:
        """Return the name of a thing: the first time, the free name nearest to the identifier `wish`."""
        if thing not in self.given:
            name, count = wish, 1
            while self._fold(name) in self.taken:
                count += 1
                name = f"{wish}_{count}"
            self.taken.add(self._fold(name))
            self.given[thing] = name
        return self.given[thing]
