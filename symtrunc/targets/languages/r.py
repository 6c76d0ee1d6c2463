"""R, as one list of functions. Base R is all that it needs."""

from collections.abc import Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Assign, Expression, Function, Loop, Number, Operation, Return, Table
from symtrunc.targets import fills
from symtrunc.targets.flow import is_discard
from symtrunc.targets.interface import COSTS, Entry
from symtrunc.targets.printer import Binding, Text, last_value
from symtrunc.targets.target import INIT_COMMENT, Target, separated, words

HELPERS = """# Whether x is one number. A factor is not: as.numeric would give the number of its level.
is_number <- function(x) length(x) == 1 && (is.numeric(x) || is.logical(x))

# Call f at each point. Several results make a matrix with a row for each point.
each_point <- function(f, size, ...) {
  arguments <- lapply(list(...), as.numeric)
  stopifnot(lengths(arguments) %in% c(1, max(lengths(arguments))))
  values <- suppressWarnings(.mapply(f, arguments, NULL))
  drop(matrix(unlist(values), ncol = size, byrow = TRUE))
}"""


class R(Target):
    suffix = ".R"
    marker = "#"
    member = "state${}"
    indentation = "  "
    first_index = 1
    conditional = "if ({condition}) {then} else {otherwise}"
    reserved = words(
        """break else for function if in next repeat return while FALSE Inf NA NA_character_ NA_complex_
        NA_integer_ NA_real_ NaN NULL TRUE c drop each_point init is_number isTRUE lapply list local matrix
        numeric pi results state stopifnot suppressWarnings unlist length lengths"""
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "pow": "^",
        "true": "TRUE",
        "false": "FALSE",
        "continue": "next",
        "inf": "Inf",
        "nan": "NaN",
        "epsilon": ".Machine$double.eps",
    }
    calls: ClassVar[Mapping[str, str]] = {name: name for name in nodes.PRIMITIVES if name != "pow"} | {
        "ceil": "ceiling",
        "int": "trunc",
        "isnan": "is.na",
        "isinf": "is.infinite",
        "isfinite": "is.finite",
    }
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        "float": ("{}", Binding.ATOM),
        "//": ("{} %/% {}", Binding.PRODUCT),
        "%": ("{} %% {}", Binding.PRODUCT),
    }
    fills: ClassVar[fills.Fills] = {"pow": fills.real_pow}

    def outcome(self, name: str) -> str:
        return f'"{name}"'

    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    def instructions(self) -> list[str]:
        return [
            f"Sourcing this file defines one list of functions, {self.title}. Those that take no state "
            "accept vectors of one length, and single numbers beside them."
        ]

    def usage(self) -> list[str]:
        width = len(self.interface.observation)
        row = "data[i]" if width == 1 else ", ".join(f"data[i, {j + 1}]" for j in range(width))
        return [
            f'source("{self.title}.R")',
            "",
            f"state <- {self.title}$init({', '.join(self.constants())})",
            "for (i in seq_len(NROW(data))) {",
            f"  state <- {self.title}$update(state, {row})",
            f"  decision <- {self.title}$decide(state, 1e-3)",
            '  if (decision != "continue") break',
            "}",
        ]

    def self_test_command(self) -> str:
        return f"""Rscript -e 'source("{self.title}.R"); cat({self.title}$self_test(), "checks failed\\n")'"""

    def file(self, header: list[str]) -> list[str]:
        parameters = self.constants()
        values = ", ".join(f"{field} = {value}" for field, value in self.first_values())
        names = ["init", *(entry.name for entry in self.entries)]
        body = [
            self.closure(INIT_COMMENT, "init", parameters, self.indent([f"list({values})"])),
            *map(self.entry, self.entries),
            HELPERS.splitlines(),
            *map(self.table, self.tables),
            *self.definitions(),
            [f"list({', '.join(f'{name} = {name}' for name in names)})"],
        ]
        # Under baseenv(), a user's own `c` or `log` cannot take the place of R's.
        closing = "}, envir = new.env(parent = baseenv()))"
        return [
            *self.commented(header),
            "",
            f"{self.title} <- local({{",
            *self.indent(separated(body)),
            closing,
        ]

    def closure(self, comment: str, name: str, parameters: list[str], body: list[str]) -> list[str]:
        return [*self.comment(comment), f"{name} <- function({', '.join(parameters)}) {{", *body, "}"]

    def entry(self, entry: Entry) -> list[str]:
        parameters, call = self.open(entry.parameters), entry.call
        body = [f"suppressWarnings({self.text(call)})"]  # R warns wherever it makes a NaN
        if entry.role == "update":
            self.locals.given.update({p: f"as.numeric({self.name(p)})" for p in entry.parameters})
            body = [f"state[1:{entry.size}] <- suppressWarnings({self.text(call)})", "state"]
        elif entry.role == "plain" and parameters:
            listed = ", ".join(parameters)
            direct = call.arguments == entry.parameters
            closure = self.name(call.function) if direct else f"function({listed}) {self.text(call)}"
            body = [f"each_point({closure}, {entry.size}, {listed})"]
        if entry.role != "plain":
            if parameters:
                body.insert(0, f"stopifnot({', '.join(f'is_number({p})' for p in parameters)})")
            if entry.role == "decide":
                parameters[-1] += f" = {self.name(COSTS[0])}"
            parameters.insert(0, "state")
        return self.closure(entry.comment, entry.name, parameters, self.indent(body))

    def table(self, table: Table) -> list[str]:
        return [f"{self.name(table)} <- c({', '.join(map(self.number, table.values))})"]

    def define(self, function: Function) -> list[str]:
        arrays = self.indent(f"{self.name(array)} <- numeric({array.size})" for array in self.arrays)
        parameters = [self.name(parameter) for parameter in function.parameters]
        return self.closure(
            function.comment, self.name(function), parameters, arrays + self.block(function.body)
        )

    def operation(self, node: Operation) -> Text:
        """Print a comparison so that NaN makes it false, not NA."""
        if node.operator not in nodes.COMPARISONS or node.operands[0].type != "real":
            return super().operation(node)
        if node.operator == "!=":
            return f"!isTRUE({self.infix('==', node.operands)[0]})", Binding.NOT
        return f"isTRUE({self.infix(node.operator, node.operands)[0]})", Binding.ATOM

    def assign(self, statement: Assign) -> list[str]:
        if len(statement.targets) == 1:
            return [f"{self.listed(statement.targets)} <- {self.text(statement.value)}"]
        wanted = [(i, target) for i, target in enumerate(statement.targets, 1) if not is_discard(target)]
        return [
            f"results <- {self.text(statement.value)}",
            *(f"{self.text(t)} <- results[{i}]" for i, t in wanted),
        ]

    def loop(self, loop: Loop) -> list[str]:
        return [f"for ({self.name(loop.counter)} in {self.span(loop)}) {{", *self.block(loop.body), "}"]

    def span(self, loop: Loop) -> str:
        """Print a loop's range; `a:b` would count backwards where it should be empty."""
        start, last = loop.start, last_value(loop)
        if isinstance(start, Number) and isinstance(last, Number) and abs(loop.step) == 1:
            return f"{start.value}:{last.value}" if (last.value - start.value) * loop.step >= 0 else "NULL"
        high, low = (loop.stop, start) if loop.step > 0 else (start, loop.stop)
        length: Expression = high if low == nodes.integer(0) else nodes.apply("-", high, low)
        size = self.text(length)
        if abs(loop.step) > 1:
            size = f"ceiling({self.text(length, Binding.PRODUCT)} / {abs(loop.step)})"
        return f"seq.int({self.text(start)}, by = {loop.step}, length.out = max(0, {size}))"

    def give(self, statement: Return) -> list[str]:
        value = self.listed(statement.values)
        value = f"c({value})" if len(statement.values) > 1 else value
        return [value if self.is_last(statement) else f"return({value})"]
