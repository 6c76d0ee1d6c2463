"""Run kernel functions in Python, on floats or in mpmath.

    load(function)(1.0, 2.0)            # floats: a scalar, or a tuple if there are several results
    load(function, dps=50)("0.1", 2)    # mpmath: takes floats, ints, Fractions, text and mpf

Results are IEEE 754's, and nothing raises. A loaded function can be pickled and shared between threads, and
compiles itself on its first call. In mpmath each thread computes in a context of its own, and results come
back as `mpmath.mpf` with all their digits, whatever the global precision is (which still governs any
arithmetic that the caller does with them).
"""

import math
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import mpmath

from symtrunc.kernel.nodes import Function
from symtrunc.targets import ieee, multiprecision
from symtrunc.targets.python import CheckedPythonPrinter, PythonPrinter

_CHECKED = {**vars(math), **vars(ieee), "epsilon": sys.float_info.epsilon}
_QUICK = {
    **_CHECKED,
    **{name: value for name, value in vars(math).items() if name not in ("floor", "ceil")},
    "power": math.pow,
}
_CONVERSIONS = {"real": float, "int": int, "bool": bool}


def load(function: Function, dps: int | None = None) -> Callable[..., Any]:
    """Return a Python callable for a function: on floats, or in mpmath with `dps` decimal digits."""
    return _OnFloats(function) if dps is None else _InMpmath(function, dps)


def load_for_points(function: Function, means: int, maxima: int) -> Callable[..., Any]:
    """Return `call(n, s, m)` for plain numbers in lists or tuples, or None from it for anything else.

    It raises where IEEE 754 gives inf or NaN. The checks are written out for these sizes, since a loop over
    the arguments would take longer than most formulas do.
    """
    s, m = [f"s{j}" for j in range(means)], [f"m{k}" for k in range(maxima)]
    names = ["n", *s, *m]
    source = f"""def call(n, s, m):
    if type(s) in lists and type(m) in lists:
        [{", ".join(s)}], [{", ".join(m)}] = s, m
        if {" and ".join(f"type({name}) is float" for name in names)}:
            return quick({", ".join(names)})
        if {" and ".join(f"isinstance({name}, numbers)" for name in names)}:
            return quick({", ".join(f"float({name})" for name in names)})
"""
    scope: dict[str, Any] = {
        "lists": (list, tuple),
        "numbers": (float, int),
        "quick": _OnFloats(function).quick,
    }
    exec(source, scope)
    call: Callable[..., Any] = scope["call"]
    return call


@dataclass(frozen=True)
class _OnFloats:
    function: Function

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.function,)

    @cached_property
    def quick(self) -> Callable[..., Any]:
        return _compile(PythonPrinter([self.function]), dict(_QUICK), None)

    @cached_property
    def checked(self) -> Callable[..., Any]:
        return _compile(CheckedPythonPrinter([self.function]), dict(_CHECKED), None)

    @cached_property
    def conversions(self) -> list[type]:
        return [_CONVERSIONS[parameter.type] for parameter in self.function.parameters]

    def __call__(self, *arguments: Any) -> Any:
        values = [convert(value) for convert, value in zip(self.conversions, arguments, strict=True)]
        try:
            return self.quick(*values)
        except ArithmeticError, ValueError:  # functions are pure, so it is safe to start again
            return self.checked(*values)


class _MpmathPrinter(CheckedPythonPrinter):
    """Gives each literal a name, so that it is rounded once and not at every use."""

    def __init__(self, function: Function) -> None:
        super().__init__([function])
        self.literals: dict[Fraction, str] = {}

    def number(self, value: Fraction) -> str:
        return self.literals.setdefault(value, f"_{len(self.literals)}")


class _InMpmath(threading.local):
    """mpmath's functions change their context's precision while they run, so threads cannot share one."""

    def __init__(self, function: Function, dps: int) -> None:
        self.function, self.dps = function, dps
        self.compiled: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.function, self.dps)

    def __call__(self, *arguments: Any) -> Any:
        context = _contexts.at(self.dps)
        if self.compiled is None:
            self.compiled = _load_in(self.function, context)
        result = self.compiled(*arguments)
        return tuple(map(_to_global, result)) if isinstance(result, tuple) else _to_global(result)


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.by_dps: dict[int, Any] = {}

    def at(self, dps: int) -> Any:
        if dps not in self.by_dps:
            self.by_dps[dps] = mpmath.mp.clone()
        self.by_dps[dps].dps = dps
        return self.by_dps[dps]


_contexts = _Contexts()


def _to_mpf(context: Any, value: Any) -> Any:
    if isinstance(value, Fraction):
        return context.fdiv(value.numerator, value.denominator)
    return context.convert(value)


def _to_global(value: Any) -> Any:
    return mpmath.mp.make_mpf(value._mpf_) if hasattr(value, "_mpf_") else value


def _compile(printer: PythonPrinter, names: dict[str, Any], context: Any) -> Callable[..., Any]:
    """Run the printed source among `names`, and return its last function."""
    source = printer.source()
    if isinstance(printer, _MpmathPrinter):
        names |= {name: _to_mpf(context, value) for value, name in printer.literals.items()}
    exec(compile(source, f"<kernel {printer.functions[-1].name}>", "exec"), names)
    for function in printer.functions:
        if opaque := function.opaque:
            callees = tuple(_load_in(callee, context) for callee in opaque.callees)
            names[printer.name(function)] = partial(opaque.call, context, callees)
        elif context and (native := function.native):
            call = getattr(context, native) if isinstance(native, str) else partial(native, context)
            names[printer.name(function)] = multiprecision.real_valued(context, call)
    entry: Callable[..., Any] = names[printer.name(printer.functions[-1])]
    return entry


def _load_in(function: Function, context: Any) -> Callable[..., Any]:
    if context is None:
        return load(function)
    compiled = _compile(_MpmathPrinter(function), multiprecision.primitives(context), context)
    conversions: dict[str, Callable[[Any], Any]] = {**_CONVERSIONS, "real": partial(_to_mpf, context)}
    wanted = [conversions[parameter.type] for parameter in function.parameters]
    return lambda *values: compiled(*(convert(value) for convert, value in zip(wanted, values, strict=True)))
