"""log, log1p, exp, expm1 and pow on whole vectors, within 2 ulp. The C library takes a lane at a time."""

import math
import struct
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

from symtrunc.kernel import series
from symtrunc.kernel.wide import LOG2_HIGH, LOG2_LOW
from symtrunc.targets.native.ir import BITS, REAL, Operand, Register, Writer, splat

_MANTISSA = 52
_LOG2, _LOG2_REST = float(LOG2_HIGH), float(LOG2_LOW)
_LOG2_SHORT = round(LOG2_HIGH * 2**40) / 2**40  # its product with any exponent is exact
_LOG2_SHORT_REST = float(LOG2_HIGH + LOG2_LOW - Fraction(_LOG2_SHORT))
# 2·atanh(z) = 2z + z³·P(z²) for |z| ≤ 0.201.
_ATANH = [term * 2 ** (2 * k + 3) for k, term in enumerate(series.LOG)]
# expm1(r) = r + r²·_EXP(r) for |r| ≤ 0.35, and r + r²·_EXPM1(r) for |r| ≤ 0.7.
_EXP_SERIES = [Fraction(1, math.factorial(k + 2)) for k in range(17)]
_EXP = series.economise(_EXP_SERIES, Fraction(-35, 100), Fraction(35, 100), 10)
_EXPM1 = series.economise(_EXP_SERIES, Fraction(-7, 10), Fraction(7, 10), 13)


def _bits_of(value: float) -> int:
    return int.from_bytes(struct.pack(">d", value))


class Extremes:
    """Keeps track of the lanes in which a size was not between 2^-512 and 2^512, without a comparison."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self._word = writer, writer.holding(splat(BITS, 0))

    def watch(self, size: Register, active: Register) -> None:
        w = self.writer
        offset = w.binary("sub", w.cast("bitcast", size, BITS), _bits_of(2.0**-512))
        self.add(w.binary("and", offset, w.words(active)))

    def add(self, word: Register) -> None:
        """Add the lanes in which either of a word's top two bits is set."""
        self._word.set(self.writer.binary("or", self._word.get(), word))

    def met(self) -> Register:
        """Return a word that is negative in those lanes."""
        w, word = self.writer, self._word.get()
        return w.binary("or", word, w.binary("shl", word, 1))


class Elementary:
    """Writes these functions in line. Only the lanes in `active` have to come out right.

    Given `extremes`, a function adds to it the lanes that it gets wrong, and has no code to put them right.
    """

    def __init__(self, writer: Writer, active: Register, extremes: Extremes | None = None) -> None:
        self.writer, self.active, self.extremes = writer, active, extremes

    def log(self, x: Register) -> Register:
        w = self.writer

        def of_normal(x: Register, shift: float) -> Register:
            octaves, mantissa = self._split(x)
            return self._log_reduced(
                w.binary("fsub", self._real(octaves), shift), w.binary("fsub", mantissa, 1.0)
            )

        return self._with_log_edges(
            x, of_normal(x, 0.0), lambda: of_normal(w.binary("fmul", x, 2.0**54), 54.0)
        )

    def log1p(self, x: Register) -> Register:
        w = self.writer
        rounded = w.binary("fadd", x, 1.0)
        octaves, _ = self._split(rounded)
        # (1 + x)/2^k - 1, formed from x so that the rounding of 1 + x never enters. 2^-k may be subnormal.
        scale = w.binary("fmul", w.cast("bitcast", w.binary("sub", 1025 << _MANTISSA, octaves), REAL), 0.25)
        value = self._log_reduced(self._real(octaves), self._fma(x, scale, w.binary("fsub", scale, 1.0)))
        return self._with_log_edges(rounded, value, lambda: value)

    def log_ratio(
        self,
        top: Register | None,
        bottom: Register,
        excess: Register,
        general: Callable[[Register], Register],
    ) -> Register:
        """Return log(top/bottom) with one division in all, leaving extreme operands to `general(top)`.

        Without a `top`, it is log1p(excess/bottom).
        """
        w = self.writer
        above = top or w.binary("fadd", bottom, excess)
        top_bits, bottom_bits = w.cast("bitcast", above, BITS), w.cast("bitcast", bottom, BITS)
        # The difference of the bit patterns is the binary log of the ratio to within 0.09.
        apart = w.binary("add", w.binary("sub", top_bits, bottom_bits), 2 ** (_MANTISSA - 1))
        octaves = w.binary("and", apart, -(2**_MANTISSA))
        near = w.cast("bitcast", w.binary("add", bottom_bits, octaves), REAL)
        k = self._real(octaves)
        if top:
            difference = w.select(w.compare("eq", octaves, 0), excess, w.binary("fsub", top, near))
        else:
            difference = w.binary("fadd", excess, w.binary("fsub", bottom, near))
        z = w.binary("fdiv", difference, self._roughly(difference, 0.5, near))
        square = w.binary("fmul", z, z)
        leading = self._roughly(k, _LOG2, z)
        value = self._roughly(w.binary("fmul", z, square), self._polynomial(series.LOG, square), leading)
        product = w.binary("fmul", above, bottom)
        if self.extremes:
            self.extremes.watch(product, self.active)
            return value
        # False unless the operands have one sign, lie within 2^600 of each other, and are far from 0 and inf.
        size = w.binary("fmul", w.binary("fadd", above, bottom), 2.0**-300)
        unusual = w.compare("ule", product, w.binary("fmul", size, size))
        return self._except(value, unusual, lambda: general(above))

    def exp(self, x: Register) -> Register:
        k, r = self._reduce(self._clip(x, -746.0, 710.0))
        return self._scale(self.writer.binary("fadd", self._expm1_reduced(r, _EXP), 1.0), k)

    def exp2(self, x: Register) -> Register:
        """Return 2^x, exactly where x is whole."""
        w = self.writer
        x = self._clip(x, -1076.0, 1025.0)
        k = w.intrinsic("rint", x)
        r = w.binary("fmul", w.binary("fsub", x, k), _LOG2)
        return self._scale(w.binary("fadd", self._expm1_reduced(r, _EXP), 1.0), k)

    def power(self, x: Register, y: Register, general: Callable[[], Register]) -> Register:
        """Return exp(y·log x), with low parts for the log and the product. The rest is left to `general`."""
        w = self.writer
        octaves, mantissa = self._split(x)
        k, f = self._real(octaves), w.binary("fsub", mantissa, 1.0)
        inverse = w.binary("fdiv", 1.0, w.binary("fadd", f, 2.0))
        z = w.binary("fmul", f, inverse)
        # What z leaves of f/(2 + f) is (f - 2z - z·f)/(2 + f), and f - 2z is exact.
        z_low = w.binary("fmul", self._fma(w.negate(z), f, self._fma(z, -2.0, f)), inverse)
        square = w.binary("fmul", z, z)
        tail = w.binary("fmul", w.binary("fmul", z, square), self._polynomial(_ATANH, square))
        tail = self._roughly(z_low, self._roughly(square, 2.0, 2.0), self._roughly(k, _LOG2_SHORT_REST, tail))
        high, low = self._ordered_sum(w.binary("fmul", k, _LOG2_SHORT), w.binary("fadd", z, z))
        high, low = self._ordered_sum(high, w.binary("fadd", low, tail))
        product = w.binary("fmul", y, high)
        whole, r = self._reduce(product)
        r = w.binary("fadd", r, self._roughly(y, low, self._fma(y, high, w.negate(product))))
        value = w.binary("fadd", self._expm1_reduced(r, _EXP), 1.0)
        value = w.binary("fmul", value, self._power_of_two(self._whole(whole)))
        # The error of the log is multiplied by y.
        unusual = w.binary("or", w.compare("ult", x, sys.float_info.min), w.compare("oeq", x, math.inf))
        unusual = w.binary("or", unusual, w.compare("ugt", w.intrinsic("fabs", product), 20.0))
        return self._except(value, unusual, general)

    def expm1(self, x: Register) -> Register:
        w = self.writer
        x = self._clip(x, -40.0, 710.0)
        k, r = self._reduce(x)
        small = w.compare("olt", w.intrinsic("fabs", x), 0.7)
        k, r = w.select(small, 0.0, k), w.select(small, x, r)
        reduced = self._expm1_reduced(r, _EXPM1)
        # Half of 2^k·reduced + 2^k - 1, because 2^k itself may overflow where the result does not.
        half = self._power_of_two(w.binary("sub", self._whole(k), 1))
        large = w.binary("fmul", self._fma(reduced, half, w.binary("fsub", half, 0.5)), 2.0)
        return w.select(small, reduced, large)

    def _log_reduced(self, k: Register, f: Register) -> Register:
        """Return k·log 2 + log(1 + f). The rounded quotient z enters only a correction to f."""
        w = self.writer
        z = w.binary("fdiv", f, w.binary("fadd", f, 2.0))
        square = w.binary("fmul", z, z)
        correction = self._fma(square, self._polynomial(_ATANH, square), w.negate(f))
        return self._fma(k, _LOG2, self._fma(z, correction, self._fma(k, _LOG2_REST, f)))

    def _with_log_edges(self, x: Register, value: Register, of_subnormal: Callable[[], Register]) -> Register:
        w = self.writer
        if self.extremes:
            self.extremes.watch(x, self.active)
            return value
        unusual = w.binary("or", w.compare("ult", x, sys.float_info.min), w.compare("oeq", x, math.inf))

        def at_edges() -> Register:
            positive = w.select(w.compare("oeq", x, math.inf), x, of_subnormal())
            return w.select(
                w.compare("ogt", x, 0.0), positive, w.select(w.compare("oeq", x, 0.0), -math.inf, math.nan)
            )

        return self._except(value, unusual, at_edges)

    def _except(self, value: Register, unusual: Register, instead: Callable[[], Register]) -> Register:
        w = self.writer
        if self.extremes:
            self.extremes.add(w.words(w.binary("and", unusual, self.active)))
            return value
        result = w.holding(value)
        with w.when(w.seldom(w.any(w.binary("and", unusual, self.active)))):
            result.set(instead(), unusual)
        return result.get()

    def _split(self, x: Register) -> tuple[Register, Register]:
        """Return the k that puts x/2^k between √½ and √2, in the place of an exponent, and that quotient."""
        w = self.writer
        bits = w.cast("bitcast", x, BITS)
        octaves = w.binary("and", w.binary("sub", bits, _bits_of(math.sqrt(0.5))), -(2**_MANTISSA))
        return octaves, w.cast("bitcast", w.binary("sub", bits, octaves), REAL)

    def _ordered_sum(self, large: Register, small: Register) -> tuple[Register, Register]:
        """Return a rounded sum and its error. `large` may also be 0."""
        w = self.writer
        total = w.binary("fadd", large, small)
        return total, w.binary("fsub", small, w.binary("fsub", total, large))

    def _reduce(self, x: Register) -> tuple[Register, Register]:
        """Return a whole k and a small r with x = k·log 2 + r."""
        k = self.writer.intrinsic("rint", self.writer.binary("fmul", x, 1 / _LOG2))
        return k, self._fma(k, -_LOG2_REST, self._fma(k, -_LOG2, x))

    def _expm1_reduced(self, r: Register, coefficients: Sequence[float]) -> Register:
        return self._fma(self.writer.binary("fmul", r, r), self._polynomial(coefficients, r), r)

    def _scale(self, value: Register, k: Register) -> Register:
        """Multiply by 2^k in two steps, so that overflow and subnormal results come out right."""
        w = self.writer
        whole = self._whole(k)
        first = w.binary("ashr", whole, 1)
        value = w.binary("fmul", value, self._power_of_two(first))
        return w.binary("fmul", value, self._power_of_two(w.binary("sub", whole, first)))

    def _whole(self, k: Register) -> Register:
        """Read a small whole number off the low bits of a sum. NaN gives any number."""
        w, shift = self.writer, splat(REAL, 1.5 * 2.0**_MANTISSA)
        return w.binary(
            "sub", w.cast("bitcast", w.binary("fadd", k, shift), BITS), w.cast("bitcast", shift, BITS)
        )

    def _real(self, octaves: Register) -> Register:
        """Convert the signed number in the top 12 bits by way of a mantissa: AVX2 converts no 64-bit ints."""
        w, unit = self.writer, 2.0**_MANTISSA + 2**11
        bits = w.binary("xor", w.binary("lshr", octaves, _MANTISSA), _bits_of(unit))
        return w.binary("fsub", w.cast("bitcast", bits, REAL), unit)

    def _power_of_two(self, whole: Register) -> Register:
        w = self.writer
        return w.cast("bitcast", w.binary("shl", w.binary("add", whole, 1023), _MANTISSA), REAL)

    def _clip(self, x: Register, low: float, high: float) -> Register:
        w = self.writer
        x = w.select(w.compare("olt", x, low), low, x)
        return w.select(w.compare("ogt", x, high), high, x)

    def _polynomial(self, coefficients: Sequence[float], x: Register) -> Register:
        """Horner's scheme on the even and the odd terms: two short chains, and few operations."""
        square = self.writer.binary("fmul", x, x)
        even, odd = (
            reduce(lambda total, term: self._roughly(square, total, term), rest, splat(REAL, top))
            for top, *rest in (coefficients[::2][::-1], coefficients[1::2][::-1])
        )
        return self._roughly(x, odd, even)

    def _roughly(self, a: Register, b: Operand, c: Operand) -> Register:
        """Return a·b + c, fused only where the processor can do so."""
        return self.writer.intrinsic("fmuladd", a, b, c)

    def _fma(self, a: Register, b: Operand, c: Operand) -> Register:
        return self.writer.intrinsic("fma", a, b, c)
