"""The primitives on Python floats, with IEEE 754's results where `math` raises or returns an int.

Each needs only `math`, since an exported Python file gets a copy of those that it uses.
"""

import math


def divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def minimum(x: float, y: float) -> float:
    return x if x < y or x != x else y


def maximum(x: float, y: float) -> float:
    return x if x > y or x != x else y


def floor(x: float) -> float:
    return float(math.floor(x)) if math.isfinite(x) else x


def ceil(x: float) -> float:
    return float(math.ceil(x)) if math.isfinite(x) else x


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def power(x: float, y: float) -> float:
    try:
        return math.pow(x, y)
    except OverflowError, ValueError:
        if x < 0 and y % 1:
            return math.nan
        return math.copysign(math.inf, x) if y % 2 == 1 else math.inf


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def expm1(x: float) -> float:
    try:
        return math.expm1(x)
    except OverflowError:
        return math.inf


def log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def log1p(x: float) -> float:
    return math.log1p(x) if x > -1 else -math.inf if x == -1 else math.nan


def sin(x: float) -> float:
    return math.sin(x) if math.isfinite(x) else math.nan


def cos(x: float) -> float:
    return math.cos(x) if math.isfinite(x) else math.nan


def tan(x: float) -> float:
    return math.tan(x) if math.isfinite(x) else math.nan


def asin(x: float) -> float:
    return math.asin(x) if abs(x) <= 1 else math.nan


def acos(x: float) -> float:
    return math.acos(x) if abs(x) <= 1 else math.nan


def sinh(x: float) -> float:
    try:
        return math.sinh(x)
    except OverflowError:
        return math.copysign(math.inf, x)


def cosh(x: float) -> float:
    try:
        return math.cosh(x)
    except OverflowError:
        return math.inf
