"""The primitives on mpmath numbers, kept real and free of exceptions as they are on floats."""

from collections.abc import Callable
from typing import Any

from symtrunc.targets import ieee

# mpmath's exponents have no bound, but its work grows with their length: exp(exp(1e10)) would never end.
LARGEST_ARGUMENT = 2.0**64


def real_valued(context: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an mpmath function so that a pole or a complex value gives NaN."""

    def call(*arguments: Any) -> Any:
        if any(map(context.isnan, arguments)):
            return context.nan
        try:
            value = function(*arguments)
        except ValueError, ZeroDivisionError:
            return context.nan
        if isinstance(value, context.mpc):
            return context.nan if value.imag else value.real
        return value

    return call


def primitives(context: Any) -> dict[str, Any]:
    """Return the names that printed Python needs, for the numbers of one context."""
    inf, nan = context.inf, context.nan

    def saturated(x: Any) -> Any:
        return x * inf if abs(x) > LARGEST_ARGUMENT else x

    def growing(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda x: function(saturated(x))

    def whole(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda x: function(x) if context.isfinite(x) else x

    def power(x: Any, y: Any) -> Any:
        if x and context.isfinite(x) and abs(y) <= LARGEST_ARGUMENT:
            return x**y if x > 0 or context.isint(y) else nan
        if x > 0 and x != 1 and y:
            return context.exp(saturated(y * context.ln(x)))
        return context.mpf(ieee.power(float(x), float(y)))

    def log1p(x: Any) -> Any:
        return context.ln(1 + x) if x == -1 or x == inf else context.log1p(x) if x > -1 else nan

    def expm1(x: Any) -> Any:
        return context.expm1(x) if abs(x) < 1 else context.exp(saturated(x)) - 1

    def atan2(y: Any, x: Any) -> Any:
        if context.isinf(x) and context.isinf(y):
            y, x = context.sign(y), context.sign(x)
        return context.atan2(y, x)

    return {
        **{
            name: real_valued(context, getattr(context, name))
            for name in ("sin", "cos", "tan", "asin", "acos")
        },
        **{name: growing(getattr(context, name)) for name in ("exp", "sinh", "cosh", "tanh")},
        **{name: whole(getattr(context, name)) for name in ("floor", "ceil")},
        **{name: getattr(context, name) for name in ("atan", "isnan", "isinf", "isfinite")},
        "divide": lambda x, y: x / y if y else x * inf,
        "sqrt": lambda x: context.sqrt(x) if x >= 0 else nan,
        "log": lambda x: context.ln(x) if x >= 0 else nan,
        "log1p": log1p,
        "expm1": expm1,
        "power": power,
        "atan2": real_valued(context, atan2),
        "minimum": ieee.minimum,
        "maximum": ieee.maximum,
        "float": context.mpf,
        "pi": +context.pi,
        "inf": inf,
        "nan": nan,
        "epsilon": +context.eps,
    }
