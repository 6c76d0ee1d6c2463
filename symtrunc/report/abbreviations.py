"""Names for the parts of a formula that recur, or that no line could hold."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial, reduce

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.report.arrangement import Role, is_subtracted, role_of
from symtrunc.report.blocks import Applied, Block, Formula, Prose, expressions, mapped
from symtrunc.report.notation import Notation
from symtrunc.report.rewrites import rebuilt, substituted
from symtrunc.report.widths import width

# In ems: what is worth a name when it recurs, and the most that is left without a place to break it.
_WORTH_A_NAME = 7.5
_WIDEST_DISPLAYED = 24.0
_WIDEST_INLINE = 18.0
_THROUGHOUT = 6  # occurrences


def parts_of(expr: Basic) -> Iterator[Expr]:
    """Yield every part that stands as a group when printed, as often as it occurs."""
    for part in [expr.function] if isinstance(expr, sp.Integral | sp.Sum) else expr.args:
        inside_function = isinstance(expr, sp.Function | sp.Integral | sp.Sum)
        is_group = isinstance(part, Expr) and not isinstance(part, Applied) and not expr.is_Relational
        if is_group and part.args and part.free_symbols:
            root = part.is_Pow and part.exp == sp.S.Half
            if inside_function or root or isinstance(part, sp.Add | sp.Integral | sp.Sum | sp.Piecewise):
                yield part
        yield from parts_of(part)


def unbreakable(expr: Basic) -> list[Basic]:
    """Return the pieces that are best kept each on one line."""
    if not isinstance(expr, Expr) or expr.is_Add:
        return [piece for part in expr.args for piece in unbreakable(part)]
    others = [factor for factor in sp.Mul.make_args(expr) if not factor.is_Atom]
    return unbreakable(others[0]) if len(others) == 1 and others[0].is_Add else [expr]


class Abbreviations:
    """`definitions` holds, for each new symbol, the formula that says what it stands for."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self._sufficient = {each.symbol for each in notation.sufficient}
        self.definitions: dict[Symbol, Formula] = {}
        self._names: list[dict[Expr, Expr]] = []
        self._differences: list[tuple[Expr, Expr]] = []
        self._width = cache(lambda expr: width(notation.writer("latex").write(expr)))

    def choose(self, blocks: list[Block]) -> None:
        """Name whatever needs a name in these blocks."""
        while True:
            current = [*map(self.applied, blocks), *self.definitions.values()]
            needs = (self._nested_cases, self._statistics, self._recurring, self._too_wide)
            part = next((found for need in needs for found in need(current)), None)
            if part is None:
                return
            self._name(part, current)

    def short(self, expr: Basic) -> Basic:
        for difference, name in self._differences:
            expr = _with_difference(expr, difference, name)
        return reduce(substituted, self._names, expr)

    def applied[B: Block](self, block: B) -> B:
        return mapped(block, self.short)

    def _nested_cases(self, blocks: list[Block]) -> Iterator[Expr]:
        for block in blocks:
            for expr in expressions(block):
                yield from (part for part in sp.preorder_traversal(expr) if isinstance(part, sp.Piecewise))

    def _statistics(self, blocks: list[Block]) -> Iterator[Expr]:
        """Yield the differences of two statistics, such as x̄ − x₍₁₎, that occur throughout."""
        nodes = [*sp.preorder_traversal(expr) for block in blocks for expr in expressions(block)]
        counts = Counter(node for node in nodes if self._is_statistic(node))
        yield from (part for part, number in counts.most_common() if number >= _THROUGHOUT)

    def _is_statistic(self, part: Basic) -> bool:
        if not part.is_Add or sorted(term.as_coeff_Mul()[0] for term in part.args) != [-1, 1]:
            return False
        first, second = (term.free_symbols & self._sufficient for term in part.args)
        is_plain = not any(term.as_coeff_Mul()[1].is_Mul for term in part.args)
        is_data = all(self.notation.roles.get(each) != Role.PARAMETER for each in part.free_symbols)
        return is_plain and is_data and len(first) == len(second) == 1 and first != second

    def _recurring(self, blocks: list[Block]) -> Iterator[Expr]:
        counts = [Counter(part for expr in expressions(block) for part in parts_of(expr)) for block in blocks]
        everywhere = sum(counts, Counter())
        bound = _variables(blocks)
        found = [
            part
            for part in everywhere
            if (everywhere[part] if part.is_Pow else max(each[part] for each in counts)) > 1
            and not part.free_symbols & bound
            and self._width(part)
            >= _WORTH_A_NAME / (2 if part.is_Pow and everywhere[part] >= _THROUGHOUT else 1)
        ]
        yield from sorted(found, key=lambda part: (-everywhere[part], -self._width(part), str(part)))

    def _too_wide(self, blocks: list[Block]) -> Iterator[Expr]:
        for block in blocks:
            limit = _WIDEST_INLINE if isinstance(block, Prose) else _WIDEST_DISPLAYED
            for piece in (piece for expr in expressions(block) for piece in unbreakable(expr)):
                if self._width(piece) > limit:
                    parts = sorted(set(parts_of(piece)), key=lambda part: (-self._width(part), str(part)))
                    fitting = [part for part in parts if max(map(self._width, unbreakable(part))) <= limit]
                    yield from (part for part in (*fitting[:1], *parts) if self._width(part) > 3)

    def _name(self, part: Expr, blocks: list[Block]) -> None:
        kind = "RS" if part.is_Pow else "IJ" if isinstance(part, sp.Integral | sp.Sum) else ""
        kind = "wD" if self._is_statistic(part) else kind
        role = min(role_of(part, self.notation.roles), Role.CONSTANT)
        symbol = self.notation.new(*kind, *"ABCDEFGJKPU", role=role)
        variables = sorted(
            part.free_symbols & {*_variables(blocks), *self.notation.family.observation}, key=str
        )
        name = Applied(symbol, *variables) if variables else symbol
        names = {part: name, -part: -name} | ({1 / part: 1 / name} if part.is_Pow else {})
        if all(map(is_subtracted, sp.Add.make_args(part))):
            part, names = -part, {key: -value for key, value in names.items()}
        self._names.append(names)
        if self._is_statistic(part):
            self._differences.append((part, name))
        for other, formula in self.definitions.items():
            self.definitions[other] = mapped(formula, partial(substituted, changes=names))
        self.definitions[symbol] = Formula.by_cases(name, part)


def _with_difference(expr: Basic, difference: Expr, name: Expr) -> Basic:
    """Put the name for the difference also where its two terms are among others."""
    expr = rebuilt(expr, (_with_difference(part, difference, name) for part in expr.args))
    if not expr.is_Add:
        return expr
    weights, own = expr.as_coefficients_dict(), difference.as_coefficients_dict()
    first, second = (weights.get(term, 0) * sign for term, sign in own.items())
    return expr - first * difference + first * name if first == second else expr


def _variables(blocks: list[Block]) -> set[Symbol]:
    totals = sp.Tuple(*(expr for block in blocks for expr in expressions(block))).atoms(sp.Integral, sp.Sum)
    return {variable for total in totals for variable in total.variables}
