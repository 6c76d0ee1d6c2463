"""Write a derived test as one self-contained source file."""

from collections.abc import Iterable

from sympy import Symbol

from symtrunc.derivation.results import Derivation
from symtrunc.errors import ArgumentError
from symtrunc.targets.contents import interface_of
from symtrunc.targets.languages.c import C
from symtrunc.targets.languages.fortran import Fortran
from symtrunc.targets.languages.javascript import JavaScript
from symtrunc.targets.languages.julia import Julia
from symtrunc.targets.languages.matlab import Matlab
from symtrunc.targets.languages.python import Python
from symtrunc.targets.languages.r import R
from symtrunc.targets.languages.rust import Rust
from symtrunc.targets.target import Target

TARGETS: dict[str, type[Target]] = {
    "c": C,
    "fortran": Fortran,
    "rust": Rust,
    "javascript": JavaScript,
    "r": R,
    "julia": Julia,
    "matlab": Matlab,
    "python": Python,
}
_OTHER_NAMES = {"c99": "c", "c++": "c", "cpp": "c", "js": "javascript", "octave": "matlab"}


def target_for(language: str) -> type[Target]:
    wanted = str(language).lower()
    if (found := TARGETS.get(_OTHER_NAMES.get(wanted, wanted))) is None:
        raise ArgumentError(f"There is no export to {language!r}. Choose one of {', '.join(TARGETS)}.")
    return found


def export(
    derivation: Derivation,
    language: str,
    name: str = "rule",
    *,
    arguments: bool | Iterable[str | Symbol] = False,
    self_test: bool = False,
) -> str:
    """Return the source of a file that needs only the standard library of `language`.

    `name` is that of the module, or the prefix of its functions. `arguments` lists the constants that the
    caller supplies at run time (True: all); one that has no value always is. With `self_test`, the file can
    check itself against values from mpmath.
    """
    target = target_for(language)
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"The name of an export is some text, such as 'midrange', not {name!r}.")
    return target(interface_of(derivation, name, _chosen(derivation, arguments), self_test)).source()


def _chosen(derivation: Derivation, arguments: bool | Iterable[str | Symbol]) -> list[Symbol]:
    known = {symbol.name: symbol for symbol in derivation.problem.symbolic_constants}
    if isinstance(arguments, bool):
        return list(known.values()) * arguments
    if isinstance(arguments, str) or not isinstance(arguments, Iterable):
        arguments = [arguments]
    names = [str(name) for name in arguments]
    if unknown := [name for name in names if name not in known]:
        raise ArgumentError(
            f"The problem has no constant {unknown[0]} to leave as an argument. "
            f"It has {', '.join(known) or 'none'}."
        )
    return [known[name] for name in names]
