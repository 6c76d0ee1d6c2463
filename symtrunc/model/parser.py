"""Read an expression or a condition from text. Nothing in the text is executed.

Each name and number is swapped for a placeholder before `ast` sees the text, so that `lambda` is a name like
any other, decimals stay exact, and only the syntax handled here can occur.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError, LimitError
from symtrunc.model import limits
from symtrunc.model.limits import build, require_at_most
from symtrunc.model.names import did_you_mean, spelling

_UNARY = "exp sqrt factorial gamma loggamma erf erfc erfi zeta floor ceiling sign Abs Heaviside"
_BINARY = "binomial beta besseli besselk lowergamma uppergamma"
_TRIGONOMETRIC = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
# name: (function, fewest arguments, most arguments)
FUNCTIONS: Mapping[str, tuple[Any, int, int]] = {
    **{name: (getattr(sp, name), 1, 1) for name in f"{_UNARY} {_TRIGONOMETRIC}".split()},
    **{name: (getattr(sp, name), 2, 2) for name in _BINARY.split()},
    **dict.fromkeys(("min", "Min"), (sp.Min, 2, limits.MAX_COORDINATES)),
    **dict.fromkeys(("max", "Max"), (sp.Max, 2, limits.MAX_COORDINATES)),
    "abs": (sp.Abs, 1, 1),
    "pow": (sp.Pow, 2, 2),
    "ceil": (sp.ceiling, 1, 1),
    "log": (sp.log, 1, 2),
    "ln": (sp.log, 1, 1),
    "log2": (lambda value: sp.log(value, 2), 1, 1),
    "log10": (lambda value: sp.log(value, 10), 1, 1),
}
NUMBERS = {"pi": sp.pi, "π": sp.pi, "E": sp.E, "oo": sp.oo, "inf": sp.oo, "∞": sp.oo}

KEYWORDS = ("and", "or", "not", "if", "else")
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SIGNS = {"^": "**", "≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!=", "−": "-", "–": "-"}
_SIGNS |= {"×": "*", "·": "*", "⋅": "*", "÷": "/", "&": "and", "|": "or", "~": "not"}
_SIGNS |= {"&&": "and", "∧": "and", "||": "or", "∨": "or", "¬": "not"}
_SIGNS |= {sign: sign for sign in ("**", "<=", ">=", "==", "!=", *"+-*/<>(),", *KEYWORDS)}
_HINTS = {
    "=": "write == for equality",
    "=<": "write <=",
    "=>": "write >=",
    "!": "write factorial(x) for x!",
    "∈": "write a range as a <= x <= b",
    "√": "write sqrt(x)",
    "{": "use round brackets",
    "[": "use round brackets, and write a range as a <= x <= b",
    **dict.fromkeys(
        "\\\b\x1b", "write formulas as in Python, not in LaTeX"
    ),  # TOML's reading of \beta and \exp
}
_CASES = "write cases as: a if x < 1 else b"
_MISUSED = {
    "|": "write abs(x) for |x|",
    "in": "write a range as a <= x <= b",
    **dict.fromkeys(("AND", "OR"), "write and / or in lower case"),
}
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<power>⁻?[{_SUPERSCRIPTS}]+)|(?P<name>(?:(?![{_SUPERSCRIPTS}])[\w\u0300-\u036f])+|∞)"
    r"|\*\*|[<>=!]=|=[<>]|&&|\|\||\S"
)
_RELATIONS = {ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge, ast.Eq: sp.Eq, ast.NotEq: sp.Ne}


@dataclass(frozen=True)
class Scope:
    """The declared names. In an open scope any other name is a new real symbol."""

    symbols: Mapping[str, Basic]
    open: bool = False


def parse_expression(text: str, scope: Scope, where: str) -> Expr:
    reader = _Reader(text, scope, where)
    return reader.expression(reader.tree(), 0)


def parse_condition(text: str, scope: Scope, where: str) -> Boolean:
    reader = _Reader(text, scope, where)
    return reader.condition(reader.tree(), 0)


def exact_decimal(text: str) -> Expr:
    digits, _, exponent = text.lower().replace("_", "").partition("e")
    require_at_most(len(text), limits.MAX_DIGITS, "A number has too many digits")
    require_at_most(abs(int(exponent or 0)), limits.MAX_DIGITS, "A number has too many digits")
    whole, _, fraction = digits.partition(".")
    return build(sp.Mul, int(whole + fraction), sp.Integer(10) ** (int(exponent or 0) - len(fraction)))


def _is_name(word: str) -> bool:
    return word in NUMBERS or spelling(word).isidentifier()


class _Reader:
    def __init__(self, text: str, scope: Scope, where: str) -> None:
        require_at_most(len(text), limits.MAX_CHARACTERS, f"{where} is too long")
        self.text, self.scope, self.where = re.sub(r"\s", " ", text), scope, where
        self.tokens = list(_TOKEN.finditer(self.text))
        require_at_most(len(self.tokens), limits.MAX_SIZE, f"{where} is too long")
        self.words = [self._python_word(token) for token in self.tokens]
        self.starts = [0, *accumulate(len(word) + 1 for word in self.words)]

    def _python_word(self, token: re.Match[str]) -> str:
        if token[0] in _SIGNS:
            return _SIGNS[token[0]]
        if token.lastgroup is None or (token.lastgroup == "name" and not _is_name(token[0])):
            raise self._error(token.start(), _HINTS.get(token[0], f"{token[0]!r} has no meaning here"))
        return "**_" if token.lastgroup == "power" else "_"

    def tree(self) -> ast.expr:
        if not self.tokens:
            raise DeclarationError(f"{self.where} is empty. Write an expression, or leave the key out.")
        self._check_brackets()
        for (left, _), (right, token) in pairwise(zip(self.words, self.tokens, strict=True)):
            if left in ("_", "**_", ")") and right == "_":
                raise self._error(token.start(), _MISUSED.get(token[0], "an operator such as * is missing"))
        try:
            return ast.parse(" ".join(self.words), mode="eval").body
        except SyntaxError as error:
            place = self._token_at(error.offset - 1).start() if error.offset else len(self.text)
            reason = "invalid syntax" if self.words.count("if") == self.words.count("else") else _CASES
            raise self._error(place, _MISUSED.get(self.text[place : place + 1], reason)) from None
        except RecursionError, MemoryError:  # how ast reports a tree too deep for it
            raise LimitError(f"{self.where} is nested too deeply: the limit is {limits.MAX_DEPTH}.") from None

    def _check_brackets(self) -> None:
        unpaired: list[re.Match[str]] = []
        for token in self.tokens:
            if token[0] == ")" and unpaired and unpaired[-1][0] == "(":
                unpaired.pop()
            elif token[0] in ("(", ")"):
                unpaired.append(token)
                require_at_most(len(unpaired), limits.MAX_DEPTH, f"{self.where} is nested too deeply")
        if unpaired:
            raise self._error(unpaired[0].start(), "this bracket has no partner")

    def condition(self, node: ast.expr, depth: int) -> Boolean:
        require_at_most(depth, limits.MAX_DEPTH, f"{self.where} is nested too deeply")
        match node:
            case ast.BoolOp(operator, values):
                head = sp.And if isinstance(operator, ast.And) else sp.Or
                return head(*(self.condition(value, depth + 1) for value in values))
            case ast.UnaryOp(ast.Not(), operand):
                return sp.Not(self.condition(operand, depth + 1))
            case ast.Compare(left, operators, others):
                sides = pairwise(self.expression(side, depth + 1) for side in (left, *others))
                heads = (_RELATIONS[type(operator)] for operator in operators)
                return sp.And(*(self._apply(node, h, *pair) for h, pair in zip(heads, sides, strict=True)))
            case ast.Call(ast.Name() as name, [_, _] as sides, []) if self._word(name) in ("Eq", "Ne"):
                head = getattr(sp, self._word(name))
                return self._apply(node, head, *(self.expression(side, depth + 1) for side in sides))
            case ast.Name() if (word := self._word(node).casefold()) in ("true", "false"):
                return sp.true if word == "true" else sp.false
        raise self._error_at(
            node, "a condition is needed here, such as a <= b, or several joined by and / or"
        )

    def expression(self, node: ast.expr, depth: int) -> Expr:
        require_at_most(depth, limits.MAX_DEPTH, f"{self.where} is nested too deeply")
        match node:
            case ast.Name():
                return self._leaf(node)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as operator, operand):
                value = self.expression(operand, depth + 1)
                return -value if isinstance(operator, ast.USub) else value
            case ast.BinOp(left, ast.Pow(), right):
                return self._apply(
                    node, sp.Pow, *(self.expression(side, depth + 1) for side in (left, right))
                )
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._chain(node, sp.Add, ast.Add, ast.Sub, depth)
            case ast.BinOp():
                return self._chain(node, sp.Mul, ast.Mult, ast.Div, depth)
            case ast.IfExp(test, body, otherwise):
                first = (self.expression(body, depth + 1), self._test(test, depth + 1))
                rest = self.expression(otherwise, depth + 1)
                later = rest.args if isinstance(rest, sp.Piecewise) else [(rest, True)]
                return self._apply(node, sp.Piecewise, first, *later)
            case ast.Compare() | ast.BoolOp() if depth:  # an indicator, as in (x <= theta)/theta
                return self._apply(node, sp.Piecewise, (1, self._test(node, depth + 1)), (0, True))
            case ast.Call(ast.Name() as name) if self._word(name) == "Piecewise":
                raise self._error_at(node, _CASES)
            case ast.Call(ast.Name(), arguments, []):
                return self._call(node, [self.expression(argument, depth + 1) for argument in arguments])
            case ast.Call(keywords=[]):
                raise self._error_at(node, "an operator such as * is missing before a bracket")
        raise self._error_at(node, "a single number or formula is needed here")

    def _test(self, node: ast.expr, depth: int) -> Boolean:
        """Read the condition of a case. SymPy's Piecewise may never finish with those refused here."""
        test = self.condition(node, depth)
        if test.has(sp.Piecewise):
            raise self._error_at(node, "the condition of a case cannot hold cases of its own")
        if any(not relation.free_symbols for relation in test.atoms(Relational)):
            raise self._error_at(node, "these numbers are too close to compare")
        return test

    def _chain(self, node: ast.expr, head: Any, direct: type, inverse: type, depth: int) -> Expr:
        """Read a + b - c + ..., or the like in * and /, which `ast` nests as deep as it is long."""
        first, rest = node, []
        while isinstance(first, ast.BinOp) and isinstance(first.op, (direct, inverse)):
            value = self.expression(first.right, depth + 1)
            if isinstance(first.op, inverse):
                value = (
                    -value if head is sp.Add else self._apply(first.right, sp.Pow, value, sp.S.NegativeOne)
                )
            first = first.left
            rest.append(value)
        return self._apply(node, head, self.expression(first, depth + 1), *reversed(rest))

    def _leaf(self, node: ast.Name) -> Expr:
        word = self._word(node)
        if self._token_at(node.col_offset).lastgroup != "name":  # a number, or a superscript one
            return exact_decimal(word.lstrip("−")) * (-1 if word.startswith("−") else 1)
        if word in self.scope.symbols:
            return self.scope.symbols[word]
        if word in NUMBERS:
            return NUMBERS[word]
        if self.scope.open:
            return Symbol(word, real=True)
        hint = did_you_mean(word, self.scope.symbols, "A constant needs a value under [constants].")
        hint = " Write exp(x) for e^x." if word == "e" else hint
        raise self._error_at(node, f"the name {word} is not declared", hint)

    def _call(self, node: ast.Call, arguments: list[Expr]) -> Expr:
        name = self._word(node.func)
        if name not in FUNCTIONS:
            if name in self.scope.symbols or not name.isidentifier():
                raise self._error_at(node, f"{name} is not a function", f" Write {name}*(...) for a product.")
            raise self._error_at(node, f"{name} is not a known function", did_you_mean(name, FUNCTIONS))
        function, fewest, most = FUNCTIONS[name]
        if not fewest <= len(arguments) <= most:
            count = fewest if fewest == most else f"{fewest} to {most}"
            raise self._error_at(node, f"{name} takes {count} argument(s), not {len(arguments)}")
        return self._apply(node, function, *arguments)

    def _apply(self, node: ast.expr, head: Any, *arguments: Any) -> Any:
        try:
            result = build(head, *arguments)
        except TypeError, ValueError, ArithmeticError, NotImplementedError:  # SymPy's ways to say so
            result = sp.nan
        if result.has(sp.nan, sp.zoo, sp.I, sp.AccumBounds) or (
            isinstance(result, Expr) and result.is_number and not result.is_extended_real
        ):
            raise self._error_at(node, "this has no real value")
        return result

    def _token_at(self, offset: int) -> re.Match[str]:
        return self.tokens[min(bisect_right(self.starts, offset), len(self.tokens)) - 1]

    def _word(self, node: ast.expr) -> str:
        return spelling(self._token_at(node.col_offset)[0])

    def _error_at(self, node: ast.expr, reason: str, hint: str = "") -> DeclarationError:
        return self._error(self._token_at(node.col_offset).start(), reason, hint)

    def _error(self, place: int, reason: str, hint: str = "") -> DeclarationError:
        start = max(place - 60, 0)
        shown = "".join(c if c.isprintable() else "?" for c in self.text[start : place + 40])
        excerpt = f"    {shown}\n    {' ' * (place - start)}^"
        return DeclarationError(f"{self.where}, at character {place + 1}: {reason}.{hint}\n{excerpt}")
