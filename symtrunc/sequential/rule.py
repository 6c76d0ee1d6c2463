"""The derived results as numeric functions, and the test that they make."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray
from sympy import Expr, Symbol

from symtrunc.derivation.results import Derivation
from symtrunc.errors import ArgumentError, DataError
from symtrunc.kernel.build import Kernel, build_kernel
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.status import Status
from symtrunc.kernel.work import is_opaque, iterates
from symtrunc.sequential import observations
from symtrunc.sequential.leap import Leaper
from symtrunc.sequential.monitor import Monitor, Result, Series
from symtrunc.sequential.observations import Block
from symtrunc.sequential.pointwise import Pointwise, Wider
from symtrunc.sequential.precision import Precision
from symtrunc.sequential.stepper import State
from symtrunc.sequential.stream import Stream
from symtrunc.targets.runtime import load_for_points
lazy from symtrunc.simulation.calibrate import calibrate
lazy from symtrunc.simulation.simulate import simulate

if TYPE_CHECKING:
    from symtrunc.simulation.evidence import Calibration
    from symtrunc.simulation.results import Simulation, Sweep

_GUARD_DIGITS, _DIGITS_OF_A_DOUBLE = 20, 17
_LISTS = (list, tuple)


class Sample(NamedTuple):
    """The sufficient statistics: the sample size, the means of Y and the maxima of T."""

    n: int
    s: tuple[Any, ...]
    m: tuple[Any, ...]


class Rule:
    """A test with values for its constants, in float64 or, with `dps`, in mpmath.

    Data are a list, an array, a pandas object or an iterator of observations. Functions of (n, s, m) take
    numbers or arrays, which broadcast, and give NaN for statistics that no sample has. Large arrays are
    shared among `threads`: by default, one for each core.
    """

    def __init__(
        self, derivation: Derivation, constants: Mapping[Symbol, Expr], dps: int | None = None
    ) -> None:
        if dps is not None and (isinstance(dps, bool) or not isinstance(dps, int | np.integer) or dps < 1):
            raise ArgumentError(f"dps must be a whole number of digits, or None for float64, not {dps!r}.")
        self.derivation, self.constants, self.dps = derivation, dict(constants), dps and int(dps)
        # A gap next to an edge is a square, so half the digits of a formula can cancel.
        guard = _GUARD_DIGITS + (self.dps or 0) * (derivation.method == "closed-form")
        self.precision = Precision(self.dps, guard)
        self._sizes = len(derivation.statistics.s), len(derivation.statistics.m)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.derivation, self.constants, self.dps)

    def __repr__(self) -> str:
        settings = [f"{symbol} = {value}" for symbol, value in self.constants.items()]
        precision = "float64" if self.dps is None else f"{self.dps} digits"
        return f"<Rule: {', '.join([self.derivation.method, *settings, precision])}>"

    @cached_property
    def kernel(self) -> Kernel:
        return build_kernel(self.derivation, self.constants, self.precision.exact)

    @cached_property
    def stream(self) -> Stream:
        return Stream(self.kernel, self.precision, lambda: self._wider.stream.stepper)

    @cached_property
    def leaper(self) -> Leaper:
        return Leaper(self.stream.stepper, lambda: self._sups)

    def log_lr(
        self, n: Any, s: Sequence[Any], m: Sequence[Any], *, threads: int | None = None
    ) -> tuple[Any, Any]:
        """Return the log likelihood ratios against H0 and against H1.

        One is inf where the data rule its hypothesis out, and NaN where the likelihood is unbounded or zero.
        """
        try:
            if (pair := self._one_point(n, s, m)) and pair[0] + pair[1] >= 0:
                return pair
        except ValueError, ArithmeticError:  # the general path gives the value or the reason
            pass
        return self._log_lr(self._arguments(n, s, m), threads)

    def sups(
        self, n: Any, s: Sequence[Any], m: Sequence[Any], *, threads: int | None = None
    ) -> tuple[Any, ...]:
        """Return the sups of ℓ = η·s - b over the prior's support, over H0 and over H1."""
        return self._sups(self._arguments(n, s, m), threads)

    def maximisers(
        self, n: Any, s: Sequence[Any], m: Sequence[Any], *, threads: int | None = None
    ) -> tuple[dict[str, Any], ...]:
        """Return the parameters, by name, at each of the three sups; NaN where the data allow none."""
        names = [symbol.name for symbol in self.derivation.problem.family.parameters]
        values = iter(self._maximisers(self._arguments(n, s, m), threads))
        return tuple({name: next(values) for name in names} for _ in range(3))

    def b(self, /, *values: Any, **named: Any) -> Any:
        """Return the log normaliser at the parameters, given in order or by name; NaN outside their space."""
        names = [symbol.name for symbol in self.derivation.problem.family.parameters]
        if len(values) > len(names) or set(named) != set(names[len(values) :]):
            raise ArgumentError(
                f"b needs one value for each of {', '.join(names)}, in that order or by name."
            )
        return self._b([*values, *(named[name] for name in names[len(values) :])], None)[0]

    def statistics(self, data: Iterable[Any]) -> Sample:
        """Return (n, s, m). Rounding s can cost digits that `evaluate` keeps."""
        return self.sample_of(self._fold(data))

    def evaluate(self, data: Iterable[Any]) -> tuple[Any, Any]:
        """Return log_lr for a whole sample, accurate wherever the data lie."""
        state = self._fold(data)
        status, log_lr = self.stream.assess(state, thorough=True)
        if status is Status.FAILED:
            raise self.stream.failure(state.n)
        if status is Status.IMPOSSIBLE:  # only a search could tell
            raise DataError(
                f"The {state.n} observations are impossible under every parameter in the prior's support."
            )
        return log_lr

    def path(self, data: Iterable[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return each log_lr after every observation."""
        state, parts = self.stream.empty, [np.empty((2, 0))]
        for block in self.blocks(data):
            state, part = self.stream.path(state, block)
            parts.append(part)
        first, second = np.concatenate(parts, axis=1)
        return first, second

    def run(self, data: Iterable[Any], c: Any, *, min_n: int = 1, max_n: int | None = None) -> Result:
        """Run the test to its first stop, at a cost c in (0, 1) or a pair: for rejecting H0, then H1.

        It does not decide before `min_n` observations, and stops undecided at `max_n` or where the data end.
        """
        monitor = self.start(c, min_n=min_n, max_n=max_n)
        monitor.feed(data)
        return monitor.result

    def start(self, c: Any, *, min_n: int = 1, max_n: int | None = None) -> Monitor:
        """Begin a test whose data are yet to come."""
        return Monitor(self, c, min_n, max_n)

    def series(self, c: Any, *, min_n: int = 1, max_n: int | None = None) -> Series:
        """Begin tests that follow one another on a single stream of observations."""
        return Series(self, c, min_n, max_n)

    @overload
    def simulate(self, at: list[Any] | tuple[Any, ...], c: Any, **options: Any) -> Sweep: ...
    @overload
    def simulate(self, at: Mapping[Any, Any] | Callable[..., Any], c: Any, **options: Any) -> Simulation: ...
    def simulate(  # type: ignore[misc]
        self,
        at: Any,
        c: Any,
        *,
        runs: int = 10_000,
        seed: int | None = None,
        min_n: int = 1,
        max_n: int | None = None,
        importance: bool = False,
        executor: Any = None,
        progress: Callable[[float], None] | None = None,
    ) -> Simulation | Sweep:
        """Return the probability of each outcome and the distribution of n, with standard errors.

        `at` is a dict of the parameters' values, a function of (generator, size) that draws observations, or
        a frozen SciPy distribution; a list of those gives a result for each. A run that reaches `max_n`, by
        default 100,000, has the outcome None. `importance` weighs the runs, for outcomes too rare to count.

        `executor` is a number of threads (by default, one for each core), a `concurrent.futures` executor, a
        Dask client or a scheduler's address; a seed gives the same result with any. `progress` is called with
        the share that is done.
        """
        return simulate(self, at, c, runs, seed, min_n, max_n, importance, executor, progress)

    def calibrate(
        self,
        alpha: float,
        beta: float,
        *,
        seed: int | None = None,
        confidence: float = 0.99,
        tolerance: float | None = None,
        min_n: int = 1,
        max_n: int | None = None,
        executor: Any = None,
        progress: Callable[[float], None] | None = None,
    ) -> Calibration:
        """Return `.c`, at which H0 is wrongly rejected with probability `alpha` at most, and H1 with `beta`.

        Both hold, with that `confidence`, at the worst points found in each hypothesis within the prior's
        support. The worst errors fall short of their levels by about the share `tolerance`: by default 0.05,
        or more where runs are costly. The other arguments are those of `simulate`, but runs have no default
        cap.
        """
        return calibrate(self, alpha, beta, seed, confidence, tolerance, min_n, max_n, executor, progress)

    def blocks(self, data: Iterable[Any], seen: int = 0, lazily: bool = False) -> Iterator[Block]:
        names = [symbol.name for symbol in self.derivation.problem.family.observation]
        return observations.blocks(data, names, self.precision.exact, seen, lazily)

    def sample_of(self, state: State) -> Sample:
        _, *rest = self.stream.stepper.statistics(state)
        return Sample(state.n, tuple(rest[: self._sizes[0]]), tuple(rest[self._sizes[0] :]))

    def _fold(self, data: Iterable[Any]) -> State:
        state = self.stream.empty
        for block in self.blocks(data):
            state = self.stream.fold(state, block)
        if not state.n:
            raise DataError("There are no observations.")
        return state

    def _arguments(self, n: Any, s: Any, m: Any) -> list[Any]:
        if type(s) in _LISTS and type(m) in _LISTS and (len(s), len(m)) == self._sizes:
            return [n, *s, *m]
        family, arguments = self.derivation.problem.family, [n]
        for name, given, summary, terms in (("s", s, "mean", family.Y), ("m", m, "maximum", family.T)):
            ordered = isinstance(given, Sequence) or getattr(given, "ndim", 0) > 0
            if not ordered or isinstance(given, str) or len(given) != len(terms):
                wanted = f"a sequence with the {summary} of each of {list(terms.values())}" if terms else "()"
                raise ArgumentError(f"{name} must be {wanted}, not {given!r:.60}.")
            arguments += list(given)
        return arguments

    @cached_property
    def _one_point(self) -> Callable[..., tuple[Any, Any] | None]:
        if self.precision.exact or iterates(self.kernel.log_lr):
            return lambda n, s, m: None
        return load_for_points(self.kernel.log_lr, *self._sizes)

    @cached_property
    def _wider(self) -> Rule:
        """The same test in mpmath, for numbers that leave the range of doubles."""
        wider = Rule(self.derivation, self.constants, _DIGITS_OF_A_DOUBLE)
        wider.kernel = replace(wider.kernel, from_doubles=True)
        return wider

    def _pointwise(self, name: str, first_try: Callable[[], Function | None] = lambda: None) -> Pointwise:
        function = getattr(self.kernel, name)
        if self.precision.exact or is_opaque(function):
            return Pointwise(function, self.precision)
        wider = Wider(cache(lambda: self._wider._pointwise(name)), lambda: self.kernel.limit)
        return Pointwise(function, self.precision, first_try, wider)

    @cached_property
    def _log_lr(self) -> Pointwise:
        return self._pointwise("log_lr", lambda: self.kernel.first_try)

    @cached_property
    def _sups(self) -> Pointwise:
        return self._pointwise("sups")

    @cached_property
    def _maximisers(self) -> Pointwise:
        return self._pointwise("maximisers")

    @cached_property
    def _b(self) -> Pointwise:
        return self._pointwise("b")
