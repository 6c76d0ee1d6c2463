"""SymPy's special functions, less their expansions at large whole arguments.

`subs` would set those off. They take a time that grows with the argument, and cancel in floats.
"""

import sympy as sp
from sympy import Expr
from sympy.codegen import cfunctions
from sympy.printing.printer import Printer

from symtrunc.derivation.integrals import Sum

_FEW_TERMS = 12
_ONE_TERM = (sp.S.Half, sp.S.One)  # the shapes at which an incomplete gamma function is an erf or an exp


def _is_large(argument: Expr) -> bool:
    return bool(argument.is_Rational and abs(argument) > _FEW_TERMS)


class expm1(cfunctions.expm1):  # type: ignore[misc]
    """exp(z) - 1, which is also how it is typeset."""

    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        return None if z.has(sp.Float) else super().eval(z)

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        text = rf"\left({printer._print(self.rewrite(sp.exp))}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class lowergamma(sp.lowergamma):  # type: ignore[misc]
    @classmethod
    def eval(cls, a: Expr, x: Expr) -> Expr | None:
        return None if a.is_Rational and a not in _ONE_TERM else super().eval(a, x)


class uppergamma(sp.uppergamma):  # type: ignore[misc]
    @classmethod
    def eval(cls, a: Expr, x: Expr) -> Expr | None:
        return None if a.is_Rational and a not in _ONE_TERM else super().eval(a, x)


class zeta(sp.zeta):  # type: ignore[misc]
    @classmethod
    def eval(cls, s: Expr, a: Expr | None = None) -> Expr | None:
        return None if a is not None and _is_large(a) else super().eval(s, a)


class polygamma(sp.polygamma):  # type: ignore[misc]
    @classmethod
    def eval(cls, n: Expr, z: Expr) -> Expr | None:
        return None if _is_large(z) else super().eval(n, z)


class harmonic(sp.harmonic):  # type: ignore[misc]
    @classmethod
    def eval(cls, n: Expr, m: Expr | None = None) -> Expr | None:
        return None if _is_large(n) else super().eval(n, m)

    def _eval_evalf(self, prec: int) -> Expr | None:
        k, n, m = sp.Dummy("k"), self.args[0], self.args[1] if len(self.args) > 1 else sp.S.One
        if not (n.is_number and m.is_number):
            return None
        if m < 0:  # mpmath's zeta would take n steps
            return Sum(k**-m, (k, 1, n))._eval_evalf(prec)
        m = sp.Rational(m) if m.is_Float else m
        total = polygamma(0, n + 1) + sp.EulerGamma if m == 1 else zeta(m) - zeta(m, n + 1)
        return total._evalf(prec)
