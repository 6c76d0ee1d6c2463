"""Separate the part of a support that moves with the parameters into cuts T(x) <= θ(parameters)."""

from collections.abc import Iterable, Iterator, Sequence

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.errors import NotInClassError
from symtrunc.model.conditions import Pieces, branches, excess, pieces
from symtrunc.model.names import listed
from symtrunc.model.separation import ONE, Inseparable, Separator, Terms, factored

type Cut = tuple[Expr, Expr]  # θ, T

_INVERSES = {sp.exp: sp.log, sp.log: sp.exp, sp.sinh: sp.asinh, sp.asinh: sp.sinh}
_MOST_REWRITES = 6
_INEQUALITIES = (sp.Le, sp.Lt, sp.Ge, sp.Gt)


def read_cuts(
    conditions: Iterable[Boolean],
    separator: Separator,
    observation: Sequence[Symbol],
    integers: frozenset[Symbol],
) -> tuple[list[Cut], list[Boolean]]:
    """Return the cuts, and the conditions on the data alone or the parameters alone that came with them.

    `separator` must know nothing that follows only from `conditions`.
    """
    cuts: list[Cut] = []
    others: list[Boolean] = []
    for condition in conditions:
        try:
            found = list(_separated(condition, separator, integers, _MOST_REWRITES))
        except Inseparable:
            raise NotInClassError(
                f"Not an exponential truncation family: the support's condition {condition} could not be "
                f"written as T({listed(separator.observation)}) <= θ({listed(separator.parameters)}), nor as "
                "several such cuts joined by 'and'. If it can be, write it so, or state the signs of its "
                "factors in parameter_space or assume."
            ) from None
        cuts += [part for part in found if isinstance(part, tuple)]
        others += [part for part in found if not isinstance(part, tuple)]
    return sorted(cuts, key=lambda cut: _place(cut, observation)), others


def _place(cut: Cut, observation: Sequence[Symbol]) -> tuple[object, ...]:
    """Order cuts as one writes them, since And does not: coordinate by coordinate, the lower end first."""
    used = [index for index, symbol in enumerate(observation) if cut[1].has(symbol)]
    return len(used), used, not cut[1].could_extract_minus_sign(), str(cut)


def merged(cuts: Iterable[Cut]) -> dict[Expr, Expr]:
    """Return θ → T, with the statistics that share a bound merged into their maximum."""
    grouped: dict[Expr, list[Expr]] = {}
    for bound, statistic in cuts:
        grouped.setdefault(bound, []).append(statistic)
    return {bound: _extreme(sp.Max, statistics) for bound, statistics in grouped.items()}


def is_whole(expression: Expr, integers: frozenset[Symbol]) -> bool:
    """Return whether `expression` is plainly a whole number whenever `integers` are."""
    return bool(expression.xreplace({symbol: sp.Dummy(integer=True) for symbol in integers}).is_integer)


def _separated(
    condition: Boolean, separator: Separator, integers: frozenset[Symbol], rewrites: int
) -> Iterator[Cut | Boolean]:
    if not separator.is_mixed(condition):
        yield condition
        return
    if condition.is_Relational and not separator.is_mixed(difference := condition.lhs - condition.rhs):
        yield condition.func(difference, 0)
        return
    # x <= min(a, b) is better as two linear cuts than as one with a kink in its bound.
    kinked = any(not separator.has_data(kink) for kink in condition.atoms(sp.Min, sp.Max))
    cut = _single_cut(condition, separator, integers)
    simpler = _rewritten(condition, separator, integers) if rewrites and (kinked or cut is None) else None
    if simpler is not None:
        for part in simpler:
            yield from _separated(part, separator, integers, rewrites - 1)
    elif cut is not None:
        yield cut
    else:
        raise Inseparable(condition)


def _single_cut(condition: Boolean, separator: Separator, integers: frozenset[Symbol]) -> Cut | None:
    if isinstance(condition, _INEQUALITIES):
        cut = _as_cut(excess(condition), separator)
        return _closed(cut, integers) if cut and isinstance(condition, (sp.Lt, sp.Gt)) else cut
    if not isinstance(condition, sp.Or):
        return None
    options = [_single_cut(option, separator, integers) for option in condition.args]
    cuts = [cut for cut in options if cut is not None]
    if len(cuts) < len(options) or len({bound for bound, _ in cuts}) > 1:
        return None
    return cuts[0][0], _extreme(sp.Min, [statistic for _, statistic in cuts])


def _extreme(head: type[Expr], statistics: Sequence[Expr]) -> Expr:
    """Return the Max or the Min of `statistics`, with u and -u as one absolute value."""
    sign = 1 if head is sp.Max else -1
    return head(*{sign * sp.Abs(each) if -each in statistics else each for each in statistics})


def _as_cut(slack: Expr, separator: Separator) -> Cut | None:
    """Return the cut for slack <= 0, where slack is u·A(x) + v·B(x) and u and B have known signs."""
    try:
        terms = separator.split(slack)
    except Inseparable:
        return None
    rest = terms.pop(ONE, sp.S.Zero)
    groups = _proportional(terms, separator)
    if len(groups) == 1:
        options = [(*groups[0], rest, ONE)]
    else:
        groups = _proportional({**terms, ONE: rest} if rest != 0 else terms, separator)
        options = [(*one, *other) for one, other in (groups, groups[::-1])] if len(groups) == 2 else []
    for u, a, v, b in sorted(options, key=lambda option: separator.has_parameters(option[0])):
        u_sign, b_sign = separator.facts.sign(u), separator.facts.sign(b)
        if u_sign and b_sign:
            sign = u_sign * b_sign
            statistic, bound = sign * a / b, -sign * v / u
            content, statistic = statistic.as_content_primitive()
            if not separator.has_parameters(bound):
                return None
            return sp.expand_mul(bound / content, deep=False), statistic
    return None


def _proportional(terms: Terms, separator: Separator) -> list[tuple[Expr, Expr]]:
    """Return (u, A) with Σ u·A the sum of `terms`, and no two u in a ratio that is free of parameters."""
    groups: Terms = {}
    for function, coefficient in terms.items():
        weight, unit = factored(coefficient).as_independent(*separator.parameters, as_Add=False)
        groups[unit] = groups.get(unit, sp.S.Zero) + weight * function
    return list(groups.items())


def _closed(cut: Cut, integers: frozenset[Symbol]) -> Cut:
    """Return T < θ as a closed cut. For a continuous T the two differ by a set of probability 0."""
    bound, statistic = cut
    if is_whole(statistic, integers):
        return (bound if is_whole(bound, integers) else sp.ceiling(bound)) - 1, statistic
    if statistic.free_symbols & integers and not statistic.free_symbols - integers:
        raise NotInClassError(
            f"The strict cut {statistic} < {bound} bounds whole-number data by a statistic that is not a "
            "whole number. Write it with <=."
        )
    return cut


def _rewritten(condition: Boolean, separator: Separator, integers: frozenset[Symbol]) -> list[Boolean] | None:
    """Return simpler conditions whose conjunction is `condition`, if a rule applies."""
    if isinstance(condition, sp.Eq) and is_whole(excess(condition), integers):
        return [sp.Le(*condition.args), sp.Ge(*condition.args)]
    options = pieces(condition, separator.facts.sign)
    options = [piece for piece in options if not separator.facts.refutes(sp.And(*piece))] or options
    if len(options) == 1 and options[0] != [condition]:
        return options[0]
    if isinstance(condition, sp.Or):
        return _shared_by_pieces(options, separator)
    if not isinstance(condition, _INEQUALITIES):
        return None
    below = sp.Lt if isinstance(condition, (sp.Lt, sp.Gt)) else sp.Le
    for rule in (_without_signed_factors, _inverted, _between_roots):
        if (simpler := rule(excess(condition), below, separator)) is not None:
            return simpler
    return None


def _shared_by_pieces(options: Pieces, separator: Separator) -> list[Boolean] | None:
    """Take the moving ends out of a union whose pieces all meet them: 0 <= x <= 1 or 2 <= x <= 2 + a."""
    ends = list(dict.fromkeys(part for piece in options for part in piece if separator.is_mixed(part)))
    if not all(
        separator.facts.given(*piece).implies(end) for piece in options for end in ends if end not in piece
    ):
        return None
    return [sp.Or(*(sp.And(*(part for part in piece if part not in ends)) for piece in options)), *ends]


def _without_signed_factors(
    slack: Expr, below: type[Relational], separator: Separator
) -> list[Boolean] | None:
    factors = sp.Mul.make_args(factored(slack))
    signs = [separator.facts.sign(factor) for factor in factors]
    if not any(sign and not factor.is_number for sign, factor in zip(signs, factors, strict=True)):
        return None
    return [below(sp.Mul(*(sign or factor for sign, factor in zip(signs, factors, strict=True))), 0)]


def _inverted(slack: Expr, below: type[Relational], separator: Separator) -> list[Boolean] | None:
    """Solve weight·f(u) + rest <= 0 for u, where f is monotone or an even power."""
    rest, term = slack.as_independent(*separator.observation, as_Add=True)
    weight, function = sp.factor_terms(term).as_independent(*separator.observation, as_Add=False)
    direction, facts = separator.facts.sign(weight), separator.facts
    if not direction:
        return None
    level = -rest / weight

    def compared(inner: Expr, bound: Expr, slope: int = 1) -> list[Boolean]:
        return [below(inner, bound) if direction * slope > 0 else below(bound, inner)]

    if function.func in _INVERSES and (function.func is not sp.exp or facts.sign(level) == 1):
        return compared(function.args[0], _INVERSES[function.func](level))
    if isinstance(function, sp.Abs) and direction > 0:
        return [below(value, level) for value, _ in branches(function)]
    if not function.is_Pow:
        return None
    base, power = function.args
    if separator.has_data(power):
        positive = facts.sign(base) == 1 and facts.sign(level) == 1
        return compared(power * sp.log(base), sp.log(level)) if positive else None
    slope = facts.sign(power)
    if not slope or not (power.is_even or facts.nonnegative(base) or not power.is_integer):
        return None
    inner = sp.Abs(base) if power.is_even else base
    if facts.nonnegative(level):
        return compared(inner, separator.raised(level, 1 / power), slope)
    if direction > 0 and slope > 0:
        return [below(0, level), *compared(inner, level ** (1 / power))]
    return None


def _between_roots(slack: Expr, below: type[Relational], separator: Separator) -> list[Boolean] | None:
    """Solve a convex quadratic in one coordinate, such as (x - a)*(x - b) <= 0."""
    x, *others = slack.free_symbols & separator.observation
    polynomial = None if others else slack.as_poly(x)
    if polynomial is None or polynomial.degree() != 2 or separator.facts.sign(polynomial.LC()) != 1:
        return None
    a, b, c = polynomial.all_coeffs()
    discriminant = factored(sp.expand(b**2 - 4 * a * c))
    if not separator.facts.nonnegative(discriminant):
        return None
    root = separator.raised(discriminant, sp.S.Half)
    return [below(sp.expand((-b - root) / (2 * a)), x), below(x, sp.expand((-b + root) / (2 * a)))]
