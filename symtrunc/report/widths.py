"""How wide TeX will set a formula, in ems of Computer Modern. The estimate errs on the wide side."""

import re
from collections import deque

PAGE = 34.0  # the text of the article class is 34.5 em

_OPERATORS = {"+": 0.45, "-": 0.45, r"\cdot": 0.45} | dict.fromkeys(
    ("=", "<", ">", r"\leq", r"\geq", r"\neq", r"\propto"), 0.56
)
_GLYPHS = {
    **dict.fromkeys(_OPERATORS, 0.78),
    **dict.fromkeys("()[]|,.;!'ijl", 0.4),
    "m": 0.88,
    "w": 0.75,
    "M": 1.08,
    "W": 1.08,
    r"\,": 0.17,
    r"\colon": 0.85,
    r"\quad": 1.0,
    r"\qquad": 2.0,
    r"\infty": 1.0,
    r"\log": 1.55,
    r"\exp": 1.7,
    r"\max": 2.0,
    r"\min": 1.85,
    r"\left": 0.45,
    r"\right": 0.45,
    r"\int": 1.1,
    r"\sum": 1.6,
    r"\sqrt": 1.05,
    r"\biggl": 0.35,
    r"\biggr": 0.35,
    r"\allowbreak": 0.0,
}
_INVISIBLE = re.compile(r"\\(bar|hat|tilde|overline|wide\w+|math\w+|text\w*|operatorname)")


def width(latex: str) -> float:
    spaced = re.sub(r"\\text\{[^{}]*\}", lambda text: text[0].replace(" ", "i"), latex)
    return _row(deque(re.findall(r"\\[A-Za-z]+|\\.|\S", spaced)), script=False)


def _row(tokens: deque[str], script: bool) -> float:
    total = 0.0
    while tokens and tokens[0] != "}":
        scripts = [0.0]
        while tokens and tokens[0] in ("_", "^"):
            tokens.popleft()
            scripts.append(_atom(tokens, script=True))
        total += 0.8 * max(scripts) + 0.05 if scripts[1:] else _atom(tokens, script)
    return total


def _atom(tokens: deque[str], script: bool) -> float:
    token = tokens.popleft()
    if token == "{":
        inside = _row(tokens, script)
        tokens.popleft()
        return inside
    if token in (r"\frac", r"\binom"):
        return max(_atom(tokens, script), _atom(tokens, script)) + (0.25 if token == r"\frac" else 1.5)
    if _INVISIBLE.fullmatch(token):
        return 0.0
    if token in _GLYPHS:
        return _GLYPHS[token] + (0 if script else _OPERATORS.get(token, 0))
    if re.fullmatch(r"\\(a?(sin|cos|tan)h?|arc\w+)", token):
        return 0.5 * len(token)
    return 0.5 if token.isdigit() else 0.82 if token.lstrip("\\")[:1].isupper() else 0.56
