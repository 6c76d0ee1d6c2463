"""Read the density and the support of a `sympy.stats` random variable."""

from typing import Any

import sympy as sp
from sympy import Expr, Symbol
lazy from sympy.stats.crv import SingleContinuousDistribution
lazy from sympy.stats.drv import SingleDiscreteDistribution
lazy from sympy.stats.frv import SingleFiniteDistribution
lazy from sympy.stats.rv import RandomSymbol

from symtrunc.errors import DeclarationError


def declaration_of(variable: Any) -> dict[str, Any]:
    """Return the arguments of `Family` for a random variable of one of SymPy's named distributions."""
    law = getattr(variable.pspace, "distribution", None) if isinstance(variable, RandomSymbol) else None
    if isinstance(law, (SingleContinuousDistribution, SingleDiscreteDistribution, SingleFiniteDistribution)):
        x = Symbol(variable.symbol.name, real=True)
        if isinstance(law, SingleFiniteDistribution):
            return {"observation": x, "integers": x, "density": _masses(law, x)}
        whole = [x] if isinstance(law, SingleDiscreteDistribution) else []
        return {"observation": x, "integers": whole, "density": law.pdf(x), "support": law.set}
    raise DeclarationError(
        "A random variable of one univariate distribution is needed, such as "
        f"sympy.stats.Pareto('x', xm, alpha), not {variable!r}."
    )


def _masses(law: Any, x: Symbol) -> Expr:
    whole = sp.Dummy(integer=True)  # lets SymPy settle the formula's own test that x is whole
    if law.is_symbolic:
        return law.pmf(whole).xreplace({whole: x})
    table = {sp.sympify(value): mass for value, mass in law.dict.items()}
    if not all(value.is_Integer for value in table):
        raise DeclarationError(f"The values of {law} must be known whole numbers. Declare it by its density.")
    formula = law.pmf(whole)
    if isinstance(formula, sp.Piecewise) and all(formula.xreplace({whole: v}) == m for v, m in table.items()):
        return formula.xreplace({whole: x})
    return sp.Piecewise(*((mass, sp.Eq(x, value)) for value, mass in table.items()), (0, True))
