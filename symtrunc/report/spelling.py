"""How a name or a user's text is written in LaTeX, so that pdflatex takes it with no further package."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = dict(
    zip(f"{_LOWER} phi chi psi omega {_UPPER}".split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True)
)
_ALIASES = {"lam": "lambda", "lamda": "lambda", "eps": "epsilon"} | {v: k for k, v in GREEK.items()}

_SIGNS = {letter: "\\" + word for word, letter in GREEK.items()} | {
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "·": r"\cdot",
    "∞": r"\infty",
    "→": r"\to",
    "∈": r"\in",
    "√": r"\surd",
    "ℓ": r"\ell",
    "°": r"^\circ",
    "<": "<",
    ">": ">",
    "|": "|",
    "\\": r"\backslash",
    "{": r"\{",
    "}": r"\}",
    "$": r"\$",
    "~": r"\sim",
    "§": r"\mathsection",
    "ς": r"\varsigma",
    "*": "*",
    "′": "'",
    **{digit: f"^{k}" for k, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{digit: f"_{k}" for k, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_TEXT = {sign: rf"\ensuremath{{{command}}}" for sign, command in _SIGNS.items()} | {
    **{sign: "\\" + sign for sign in "#%&_"},
    "^": r"\^{}",
    '"': "''",
    "`": "{`}",
    "[": "{[}",
    "]": "{]}",
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "'",
    "“": "{``}",
    "”": "''",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "ı": r"\i{}",
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

# What a user's own LaTeX may call: letters, words, and commands that take one group.
_LETTERS = {*GREEK, "varepsilon", "vartheta", "varphi", "varrho", "ell", "star", "ast", "prime", "infty"}
_WORDS = "max", "min", "log"
_DECORATIONS = "bar|hat|tilde|dot|overline|widehat|widetilde|mathrm|mathit|mathbf|mathsf|mathcal"
_MARKS = {
    "bar": ("\u0304", "overline", "mean(@)"),
    "hat": ("\u0302", "widehat", "@_hat"),
    "tilde": ("\u0303", "widetilde", "@_tilde"),
}
_LONGEST_LATEX = 80
_LONGEST_WORD = 24


@dataclass(frozen=True)
class Name:
    """One symbol in LaTeX, in plain text, and in matplotlib's subset of LaTeX."""

    latex: str
    text: str
    mathtext: str

    @classmethod
    def of(cls, latex: str, text: str) -> Name:
        return cls(latex, text, latex)

    def within(self, latex: str, text: str) -> Name:
        """Return the name put in place of the @ of each pattern."""
        return Name(
            latex.replace("@", self.latex), text.replace("@", self.text), latex.replace("@", self.mathtext)
        )


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if " " <= character <= "~":
        return character
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if base != character:
        return "".join(_character(part) for part in (base, *marks) if not unicodedata.combining(part))
    return f"{{[}}U+{ord(character):04X}{{]}}\\allowbreak{{}}"


def escaped(text: str) -> str:
    """Return LaTeX that prints the text. A character that the standard fonts lack gives its code point."""

    def breakable(word: str) -> str:
        return (r"\allowbreak{}" if len(word) > _LONGEST_WORD else "").join(map(_character, word))

    quoted = re.sub(r'(?<![^\s(])"(?=\S)', "“", unicodedata.normalize("NFC", text))
    return " ".join(map(breakable, re.split(r"\s+", quoted)))


def is_safe_latex(latex: str) -> bool:
    """Whether this is one short, well-formed symbol that calls only letters, accents and fonts."""
    if len(latex) > _LONGEST_LATEX or not re.fullmatch(r"[A-Za-z0-9{}_^()+\-*,.'\\ ]+", latex):
        return False
    # Each command becomes a mark for its kind: a letter, @ for a decoration, # for what a script must brace.
    marks = {**dict.fromkeys(_LETTERS, "x"), **dict.fromkeys(_WORDS, "#")}
    marks |= dict.fromkeys(_DECORATIONS.split("|"), "@")
    bare = re.sub(r"\\([A-Za-z]*)", lambda call: marks.get(call[1], "!"), latex).replace(" ", "")

    def row(atom: str) -> str:
        script = r"[A-Za-z0-9+\-*]"
        return rf"(?:(?:@?[A-Za-z]|{atom})(?:_{script}(?:\^{script}|'+)?|(?:\^{script}|'+)(?:_{script})?)?)+"

    while group := re.search(r"\{([^{}]*)\}", bare):
        if not re.fullmatch(row(r"[#0-9()+\-*,.]"), group[1]):
            return False
        bare = bare[: group.start()] + "x" + bare[group.end() :]
    return re.fullmatch(row("#"), bare) is not None and not re.search(
        r"\{[^{}]*[-+,][^{}]*\}", _unscripted(latex)
    )


def _unscripted(latex: str) -> str:
    return re.sub(r"[_^] *\{(?:[^{}]|\{[^{}]*\})*\}", "", latex)


def verbatim(name: str) -> Name:
    """Return the name letter for letter."""
    letters = re.sub(r"\W", "?", name).replace("_", r"\_")
    return Name(rf"\textit{{{escaped(name)}}}", name, rf"\mathit{{{letters}}}")


def _word(word: str, font: str) -> str:
    word = _ALIASES.get(word, word)
    if word in GREEK or word in ("max", "min"):
        return "\\" + word
    return word if len(word) == 1 or word.isdigit() else rf"\{font}{{{word}}}"


def spelt(name: str) -> Name:
    r"""Return a name as an author would set it: lam0 is \lambda_{0}, and x_min is x_{\min}."""
    if re.search(r"[\\{^]", name):
        return Name.of(name, name) if is_safe_latex(name) else verbatim(name)
    word = rf"(?:[A-Za-z]+?|[{''.join(GREEK.values())}])"
    parts = re.fullmatch(rf"({word})(\d+|max|min)?((?:_(?:{word}\d*|\d+))*)", name, re.ASCII)
    if parts is None:
        return verbatim(name)
    scripts = [parts[2] or "", *re.findall(r"\d+|[^\d_]+", parts[3])]
    below = ",".join(_word(script, "mathrm") for script in scripts if script)
    return Name.of(_word(parts[1], "mathit") + (f"_{{{below}}}" if below else ""), name)


def letter(choice: str) -> Name:
    """Return a name of ours, which is Greek in a terminal too."""
    return replace(
        spelt(choice), text=re.sub(r"^[A-Za-z]+", lambda word: GREEK.get(word[0], word[0]), choice)
    )


def look_of(name: Name) -> str:
    """Return what two names share if they print alike."""
    return re.sub(r"[{}\s]", "", name.latex)


def _stem_and_script(latex: str) -> tuple[str, str]:
    parts = re.fullmatch(r"([^_^']+)(?:_\{(.*)\}|_(\w))?", latex)
    if parts is None or parts[1].count("{") != parts[1].count("}") or "^" in latex:
        return f"{{{latex}}}", ""
    return parts[1], parts[2] or parts[3] or ""


def subscripted(name: Name, index: Name) -> Name:
    def joined(latex: str, below: str) -> str:
        stem, script = _stem_and_script(latex)
        return f"{stem}_{{{script}{',' * bool(script)}{below}}}"

    digits = index.text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    text = name.text + (digits if index.text.isdigit() else f"_{index.text}")
    return Name(joined(name.latex, index.latex), text, joined(name.mathtext, index.mathtext))


def numbered(name: Name) -> Iterator[Name]:
    return (subscripted(name, Name.of(str(k), str(k))) for k in count(1))


def accented(name: Name, accent: str) -> Name:
    """Return the name under a bar, a hat or a tilde, which leaves out its subscript."""
    mark, wide, word = _MARKS[accent]

    def marked(latex: str) -> str:
        stem, script = _stem_and_script(latex)
        command = accent if re.fullmatch(r"\\?[A-Za-z]+", stem) else wide
        return f"\\{command}{{{stem}}}" + (f"_{{{script}}}" if script else "")

    single = re.fullmatch(r"[^\W\d]", name.text)
    text = name.text + mark if single else word.replace("@", name.text)
    return Name(marked(name.latex), text, marked(name.mathtext))
