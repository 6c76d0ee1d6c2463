"""Replace each Root, Peak and Crossing by a call of the solver that suits it."""

import copy
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.derivation.implicit import Crossing, Implicit, Optimisation, Root
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.nodes import Function, Opaque, Variable
from symtrunc.kernel.solvers.bracket import cross
from symtrunc.kernel.solvers.derivatives import derivative, slopes_and_bends
from symtrunc.kernel.solvers.edges import with_empty_cells
from symtrunc.kernel.solvers.interval import climb
from symtrunc.kernel.solvers.polyhedron import ascend
from symtrunc.kernel.solvers.region import box_of, constraints_of, linear_form, size_of
from symtrunc.kernel.solvers.scan import scan
from symtrunc.kernel.solvers.search import Search
from symtrunc.kernel.solvers.start import scaled_start
from symtrunc.kernel.solvers.template import Template
from symtrunc.kernel.solvers.tilt import climb_from_guess, close_guess
from symtrunc.kernel.special import split_stirling

if TYPE_CHECKING:
    from symtrunc.kernel.lower import Lowering

Solver = tuple[Function, list[Expr]]  # with its arguments; it returns the unknowns, then any sup

_COMMENTS = {
    "equation": "The function whose change of sign is sought.",
    "objective": "The function to maximise, its slopes, and its bends: minus its second derivatives.",
    "measure": "How far the unknown breaks its constraints, the function to maximise, and its terms' size.",
    "size": "The size of the polynomial terms of the function to maximise.",
    "slope": "The slope of the function to maximise.",
    "height": "The function to maximise, and the size of its terms.",
    "constraints": "The excess of each constraint, and then the size of each.",
}


def replace_roots(expressions: Sequence[Expr], lowering: Lowering) -> list[Expr]:
    """Return the expressions with an Invoke for each implicit value. Those of one problem share a call."""
    build = _Builder(lowering)

    @cache
    def solver(problem: Optimisation | Crossing) -> Solver:
        function, arguments = (
            build.crossing(problem) if isinstance(problem, Crossing) else build.best(problem)
        )
        return function, [replace(sp.sympify(argument)) for argument in arguments]

    def invoke(node: Implicit) -> Expr:
        if isinstance(node, Crossing):
            return Invoke(*solver(node))
        problem = node.optimisation
        return Invoke(*solver(problem), node.index if isinstance(node, Root) else len(problem.unknowns))

    def replace(expression: Expr) -> Expr:
        return expression.xreplace({node: invoke(node) for node in _outermost(expression)})

    return [replace(expression) for expression in expressions]


def _outermost(expression: Basic) -> list[Implicit]:
    found, seen, stack = [], set(), [expression]
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            if isinstance(node, Implicit):
                found.append(node)
            else:
                stack += node.args
    return found


class _Builder:
    """Specialises the routines. Equal templates get the same Function."""

    def __init__(self, lowering: Lowering) -> None:
        self.any_precision = lowering.any_precision
        self._lowering, self.lower = lowering, cache(self._lower)

    def _lower(self, name: str, parameters: Sequence[Symbol], results: Sequence[Expr]) -> Function:
        return copy.replace(self._lowering.function(name, parameters, results), comment=_COMMENTS[name])

    def crossing(self, node: Crossing) -> Solver:
        template = Template([node.unknown])
        expression = template.of(node.expression)
        f = self.lower("equation", (*template.unknowns, *template.parameters), (expression,))
        function = cross.function(given=len(template.arguments), f=f)
        return function, [node.lower, node.upper, node.start, *template.arguments]

    def best(self, problem: Optimisation) -> Solver:
        region = [
            part for relation in problem.region for part in sp.And.make_args(relation) if part != sp.true
        ]
        stable = with_empty_cells(split_stirling(problem.objective), problem.unknowns)
        problem = Optimisation(stable, problem.unknowns, region, problem.start, problem.concave)
        return (problem.concave and self.concave(problem)) or self.searched(problem)

    def concave(self, problem: Optimisation) -> Solver | None:
        """Return Newton's method, or None if the objective has no derivatives or the region is not linear."""
        template = Template(problem.unknowns)
        objective, unknowns = template.of(problem.objective), template.unknowns
        forms = [linear_form(relation, problem.unknowns) for relation in problem.region]
        rates = slopes_and_bends(objective, unknowns)
        if None in forms or rates is None:
            return None
        k, given = len(unknowns), template.arguments
        evaluate = self.lower("objective", (*unknowns, *template.parameters), (objective, *rates))
        start = scaled_start(problem)
        guess = None if self.any_precision else close_guess(objective, unknowns, start)
        guess = guess and [template.filled(entry) for entry in guess]
        if k > 1:
            rows = [entry for form in forms if form for entry in form[0]]
            limits = [form[1] for form in forms if form]
            sizes = {"start": k, "rows": len(rows), "limits": len(limits), "given": len(given)}
            linear = sp.Add(*(term for term in sp.Add.make_args(objective) if term.is_polynomial(*unknowns)))
            size = self.lower("size", (*unknowns, *template.parameters), (size_of(linear),))
            function = ascend.function(**sizes, evaluate=evaluate, size=size, k=k, m=len(limits))
            return function, [*(guess or start), *rows, *limits, *given]
        lower, upper, _ = box_of(problem.region, problem.unknowns, [False])
        interval = [*lower, *upper, *start]
        if guess:
            return climb_from_guess.function(given=len(given), evaluate=evaluate), [*interval, *guess, *given]
        return climb.function(given=len(given), evaluate=evaluate), [*interval, 0, *given]

    def searched(self, problem: Optimisation) -> Solver:
        whole = tuple(bool(unknown.is_integer) for unknown in problem.unknowns)
        lower, upper, others = box_of(problem.region, problem.unknowns, whole)
        template = Template(problem.unknowns)
        objective, unknowns = template.of(problem.objective), template.unknowns
        constraints = constraints_of([template.of(relation) for relation in others], unknowns, whole)
        parameters, value = (*unknowns, *template.parameters), (objective, size_of(objective))
        arguments = [*lower, *upper, *problem.start, *template.arguments]
        if len(unknowns) == 1:
            violation = sp.Add(*(constraint.violation for constraint in constraints))
            measure = self.lower("measure", parameters, (violation, *value))
            rate = None if whole[0] else derivative(objective, *unknowns)
            slope = None if rate is None else self.lower("slope", parameters, (rate,))
            given = len(template.arguments)
            return scan.function(given=given, measure=measure, slope=slope, whole=whole[0]), arguments

        callees = [self.lower("height", parameters, value)]
        if constraints:
            results = (*(c.excess for c in constraints), *(c.size for c in constraints))
            callees.append(self.lower("constraints", parameters, results))
        search = Search(whole, tuple(constraint.equality for constraint in constraints))
        reason = f"a sup needs a global search over {', '.join(x.name for x in problem.unknowns)}"
        variables = tuple(Variable(f"argument{i}") for i in range(len(arguments)))
        opaque = Opaque(search, reason, tuple(callees))
        types = tuple(variable.type for variable in variables[: len(unknowns) + 1])
        return Function("search", variables, types, (), opaque=opaque), arguments
