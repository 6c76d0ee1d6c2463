"""Named families. `catalogue.toml` declares them; nothing is derived differently for being there."""

import json
import re
import tomllib
from importlib.resources import files
from typing import Any

from symtrunc.errors import DeclarationError
from symtrunc.model.names import did_you_mean

FAMILY_KEYS = {
    "observation": "the name of one observation, or a list of coordinates",
    "parameters": "the unknowns; any other name needs a value under [constants]",
    "integers": "the names that take whole values only",
    "density": "normalised or not",
    "support": "where the density is positive",
    "parameter_space": "always cut down to where the density can be normalised",
}
_TEST_KEYS = {
    "H0": "equalities and inequalities in the parameters, joined by and / or",
    "H1": "may touch H0, but not overlap it",
    "prior_support": "the parameter values that you hold possible",
    "assume": "facts about the constants, which simplify the formulas",
}


def families() -> dict[str, str]:
    """Return the name of each family, with a line that describes it."""
    return {name: declared["description"] for name, declared in _entries().items()}


def entry(name: object) -> dict[str, Any]:
    """Return a family's `description` and `family` table, and an example `test` with its `constants`.

    `known`, if present, lists the constants of the family itself.
    """
    entries, key = _entries(), re.sub(r"[_\s]+", "-", str(name).strip().casefold())
    if key not in entries:
        raise DeclarationError(f"No family is named {name!r}.{did_you_mean(key, entries)}")
    return entries[key]


def template(name: str) -> str:
    """Return a commented problem file for a named family, which derives as it stands."""
    declared = entry(name)
    lines = [f"title = {json.dumps(declared['description'], ensure_ascii=False)}"]
    for table, comments in (("family", FAMILY_KEYS), ("test", _TEST_KEYS)):
        lines += ["", f"[{table}]"]
        for key, comment in comments.items():
            if key in declared[table]:
                lines += [f"# {key}: {comment}", f"{key} = {json.dumps(declared[table][key])}"]
            elif key == "prior_support":
                lines += [f"# {key}: {comment}; by default, all of them", f'# {key} = "..."']
    lines += [
        "",
        "# Constants stay symbolic in formulas. These are their values for numbers and exports.",
        "[constants]",
    ]
    lines += [f"{key} = {json.dumps(value)}" for key, value in declared["constants"].items()]
    return "\n".join(lines) + "\n"


def _entries() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files("symtrunc.model").joinpath("catalogue.toml").read_text())
