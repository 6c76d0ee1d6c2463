"""A reader with a calculator: works a report's formulas out from raw data, using only what it says."""

import math
import operator
import re
from functools import cache

import numpy as np
import sympy as sp
from scipy import optimize, special

from symtrunc.report.blocks import Applied, Formula

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("log", "exp", "floor", "sin", "cos", "sqrt")},
    **{name: getattr(special, name) for name in ("gamma", "polygamma", "erfi", "erf")},
    "Abs": np.abs,
    "binomial": special.binom,
    "ceiling": np.ceil,
    "loggamma": special.gammaln,
    "factorial": lambda x: special.gamma(x + 1),
    "uppergamma": lambda a, x: special.gammaincc(a, x) * special.gamma(a),
    "LambertW": lambda x, k=0: special.lambertw(x, int(k)).real,
    "Phi": special.ndtr,
    "Max": max,
    "Min": min,
    "Pow": np.power,
    "Add": lambda *terms: sum(terms),
    "And": lambda *parts: all(parts),
    "Or": lambda *parts: any(parts),
}
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
STATISTICS = {
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "range": np.ptp,
    "midrange": lambda x: (x.max() + x.min()) / 2,
    "variance": np.var,
    "covariance": lambda x, y: np.cov(x, y, bias=True)[0, 1],
}
NODES, WEIGHTS = np.polynomial.legendre.leggauss(200)


class Reader:
    def __init__(self, values, blocks=(), maxima=None):
        self.values, self.maxima = dict(values), maxima or {}
        formulas = [
            block
            for block in blocks
            if isinstance(block, Formula) and isinstance(block.left, sp.Basic) and block.sign == "="
        ]
        self.formulas = {
            each.left.args[0] if isinstance(each.left, Applied) else each.left: each for each in formulas
        }

    @classmethod
    def of_data(cls, article, problem, blocks, data):
        notation, rows = article.notation, np.array(data, float).reshape(len(data), -1)
        values = {symbol: float(value) for symbol, value in problem.constants.items()}
        reader = cls(values | {notation.n: len(rows)}, blocks, article.presenter.maxima)
        columns = dict(zip(notation.family.observation, rows.T, strict=True))
        for each in notation.statistics:
            reader.values[each.symbol] = (
                STATISTICS[each.kind](*(reader(f, columns) for f in each.of))
                if each.words
                else reader(each.formula)
            )
        reader.notation, reader.columns = notation, columns
        return reader

    def __call__(self, expr, bound=None):
        with np.errstate(all="ignore"):
            return self._value(expr, bound or {})

    def case_of(self, formula, bound=None):
        return next(k for k, (_, test) in enumerate(formula.cases) if self(test, bound))

    def _defined(self, symbol, bound):
        formula = self.formulas[symbol]
        return self._value(formula.cases[self.case_of(formula, bound)][0], bound)

    def _value(self, expr, bound):
        if expr.is_Symbol:
            if expr in self.formulas:
                return self._defined(expr, bound)
            if expr not in bound and expr not in self.values:
                self._maximise(expr)
            return bound[expr] if expr in bound else self.values[expr]
        if not expr.args:
            return bool(expr) if expr in (sp.true, sp.false) else np.float64(expr)
        if isinstance(expr, sp.Integral | sp.Sum):
            return self._total(expr, bound)
        if isinstance(expr, Applied):
            names = self.formulas[expr.args[0]].left.args[1:]
            point = dict(zip(names, (self._value(part, bound) for part in expr.args[1:]), strict=True))
            value = self._defined(expr.args[0], bound | point)
            if np.ndim(value) or not np.isnan(value):
                return value
            nearby = [{name: x + step for name, x in point.items()} for step in (1e-5, -1e-5)]
            return np.mean([self._defined(expr.args[0], bound | each) for each in nearby])
        parts = [self._value(part, bound) for part in expr.args]
        if expr.is_Mul:  # with 0·log 0 = 0
            zero = any(np.ndim(part) == 0 and part == 0 for part in parts) and expr.has(sp.log)
            return 0.0 if zero else math.prod(parts)
        return (
            RELATIONS[expr.rel_op](*parts) if expr.is_Relational else FUNCTIONS[type(expr).__name__](*parts)
        )

    def _total(self, total, bound):
        ((x, low, high),) = total.limits
        low, high, t = self._value(low, bound), self._value(high, bound), (NODES + 1) / 2
        if isinstance(total, sp.Sum):
            points, weights = np.arange(low, high + 1), 1
        elif np.isinf(low):
            points, weights = high - t / (1 - t), WEIGHTS / 2 / (1 - t) ** 2
        else:
            points, weights = low + (high - low) * t, WEIGHTS / 2 * (high - low)
        return np.sum(weights * self._value(total.function, bound | {x: points}))

    def _maximise(self, root):
        ((problem, found),) = [(key, each) for key, each in self.maxima.items() if root in each.roots]

        def loss(point):
            bound = dict(zip(found.unknowns, point, strict=True))
            value = self._defined(found.function, bound) if self._value(found.region, bound) else np.nan
            return -value if np.isfinite(value) else 1e300

        starts = dict(zip(problem.unknowns, problem.start, strict=True))
        point = [self(self.notation.named(starts[each])) + 1e-3 for each in sp.ordered(problem.unknowns)]
        for _ in point:  # a simplex that has collapsed against an edge needs a fresh start
            options = {"xatol": 1e-7, "fatol": 1e-12, "maxfev": 2000}
            point = optimize.minimize(loss, point, method="Nelder-Mead", options=options).x
        self.values |= dict(zip(found.roots, point, strict=True))


_WORDS = {
    **dict(zip("−·≤≥≠∞π", ("-", "*", "<=", ">=", "!=", "inf", "pi"), strict=True)),
    **dict(zip("√ΦΓψ", ("sqrt ", "Phi", "Gamma", "psi"), strict=True)),
    **{
        rf"\{word}": f" {sign} "
        for word, sign in (("leq", "<="), ("geq", ">="), ("neq", "!="), ("cdot", "*"))
    },
    r"\infty": "inf",
    r"\mathrm{e}": "e",
    r"\left|": "abs(",
    r"\right|": ")",
    r"\left\lfloor": "floor(",
    r"\right\rfloor": ")",
    r"\left\lceil": "ceiling(",
    r"\right\rceil": ")",
    r"\left": "",
    r"\right": "",
    r"\,": " ",
    " = ": " == ",
    "^": "**",
    "[": "(",
    "]": ")",
    "W_{0}": "Wupper",
    "W_{-1}": "Wlower",
    "W₀": "Wupper",
    "W₋₁": "Wlower",
}
_CALLS = {**FUNCTIONS, "abs": abs, "max": max, "min": min, "psi": special.digamma}
_CALLS |= {f"log{name}": lambda x, f=_CALLS[name]: np.log(f(x)) for name in ("floor", "ceiling", "abs")}
_CALLS["logphi"] = special.log_ndtr
_CALLS |= {"Wupper": FUNCTIONS["LambertW"], "Wlower": lambda x: FUNCTIONS["LambertW"](x, -1)}
_CALLS["Gamma"] = lambda *parts: FUNCTIONS["gamma" if len(parts) == 1 else "uppergamma"](*parts)


def _binomial(found):
    call = f"binomial({found[1]}, {found[2]})"
    return f"log({call})" if "log" in found[0] else call


@cache
def _compiled(printed):
    source = re.sub(r"\\(?:text|operatorname)\{(.*?)\}", r" \1 ", printed)
    source = re.sub(r"(?:\\log )?\\binom\{(.*?)\}\{(.*?)\}", _binomial, source)
    source = re.sub(
        "[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: "^" + "".join(str("⁰¹²³⁴⁵⁶⁷⁸⁹".index(k)) for k in power[0]), source
    )
    for old, new in _WORDS.items():
        source = source.replace(old, new)
    source = re.sub(r"\|([^|]*)\|", r"abs(\1)", source)
    while "{" in source:
        source = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", source)
        source = re.sub(r"(?<!\\frac)(?<!\})\{([^{}]*)\}", r"(\1)", source)
    source = re.sub(r"(z\d+)!", r"factorial(\1)", source.replace("\\", " "))
    source = re.sub(r"log +(Gamma|Phi)", lambda found: "log" + found[1].lower(), source)
    source = re.sub(r"log +(floor|ceiling|abs)", r"log\1", source)
    source = re.sub(r"(log|sqrt) +(z\d+|\d+|pi)", r"\1(\2)", source)
    tokens, depth, written = re.findall(r"[A-Za-z]+\d*|\d+|\*\*|[<>=!]=|\S", source), [False], []
    for token in tokens:
        after_value = written and re.fullmatch(r"z\d+|[\d.]+|pi|e|\)", written[-1])
        if after_value and re.fullmatch(r"\w+|\(", token) and token not in ("and", "or"):
            written.append("*")
        if token == "(":
            depth.append(bool(written) and written[-1] in _CALLS)
        elif token == ")":
            depth.pop()
        written.append("and" if token == "," and not depth[-1] else token + "." * token.isdigit())
    return compile(" ".join(written), printed, "eval")


def read_back(printed, values):
    """Return the value of a printed line, in LaTeX or text, whose symbols are z0, z1 and so on."""
    with np.errstate(all="ignore"):
        return eval(_compiled(printed), {**_CALLS, "pi": np.pi, "e": np.e, "inf": np.inf, **values})
