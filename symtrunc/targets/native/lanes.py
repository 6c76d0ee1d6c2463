"""A kernel Function on a vector of points at once.

Control flow becomes masks: both arms of an `if` run, each for its own lanes, and a loop runs until its last
lane has left. Work that is worth a branch is skipped when no lane needs it.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from symtrunc.kernel import nodes, stable, wide
from symtrunc.kernel.nodes import Array, Block, Element, Expression, Function, Operation, Table, Variable
from symtrunc.kernel.work import Work
from symtrunc.targets.native import deferred, ir
from symtrunc.targets.native.elementary import Elementary, Extremes
from symtrunc.targets.native.ir import BOOL, INT, LANES, NONE, REAL, Cell, Register, Writer
from symtrunc.targets.printer import nearest_float

_TYPES = {"real": REAL, "int": INT, "bool": BOOL}
_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan, "epsilon": sys.float_info.epsilon}
_ON_REALS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_ON_INTS = {"+": "add", "-": "sub", "*": "mul"}
_ORDER = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil"}
_WORTH_A_BRANCH = 300  # operations: about the cost of a branch that the processor cannot predict
_ALWAYS_INLINED = 300  # so that constant arguments fold, and unused results cost nothing


class Program(ir.Module):
    """A module with the vector form of each Function that is called."""

    def __init__(self, *, defers: bool = True) -> None:
        super().__init__()
        self.work, self.usual_work = Work(), Work(with_rare=False)
        self._names: dict[Function | Table, str] = {}
        self._deferred: list[str] | None = [] if defers else None

    def source(self) -> str:
        return deferred.joined(super().source(), self._deferred or [])

    def call(
        self, writer: Writer, function: Function, arguments: Sequence[Register], active: Register
    ) -> list[Register]:
        kinds = [_TYPES[kind] for kind in function.results]
        returned = "{" + ", ".join(kinds) + "}"
        if function not in self._names:
            name = self._names[function] = f"f{len(self._names)}"
            if function.rare and self._deferred is not None:
                apart = Program(defers=False)
                _define(apart, function, "entry", returned, "external")
                types = [BOOL, *(_TYPES[parameter.type] for parameter in function.parameters)]
                self.definitions[name] = deferred.stand_in(name, types, kinds, len(self._deferred))
                self._deferred.append(apart.source())
            else:
                _define(self, function, name, returned, "internal")
        passed = ", ".join(map(str, [active, *arguments]))
        results = writer.let(returned, f"call fastcc {returned} @{self._names[function]}({passed})")
        return [writer.let(kind, f"extractvalue {results}, {k}") for k, kind in enumerate(kinds)]

    def table(self, table: Table) -> Register:
        if table not in self._names:
            name = self._names[table] = f"t{len(self._names)}"
            values = ", ".join(f"double {ir.literal(nearest_float(value))}" for value in table.values)
            self.definitions[name] = f"@{name} = internal constant [{len(table.values)} x double] [{values}]"
        return Register("ptr", f"@{self._names[table]}")


def _jumps(block: Sequence[nodes.Node]) -> bool:
    return any(isinstance(node, nodes.Return | nodes.Jump) for node in nodes.walk(block))


def _define(program: Program, function: Function, name: str, returned: str, linkage: str) -> None:
    w, active = Writer(program), Register(BOOL, "%active")
    parameters = [Register(_TYPES[p.type], f"%p{k}") for k, p in enumerate(function.parameters)]
    packed = Register(returned, "poison")
    for k, result in enumerate(Body(program, w, active).run(function, parameters)):
        packed = w.let(returned, f"insertvalue {packed}, {result}, {k}")
    w.do(f"ret {packed}")
    inline = "alwaysinline" * (program.work.of(function) < _ALWAYS_INLINED)
    if function == stable.log_ratio.function():  # only extreme operands get this far
        inline = "cold noinline"
    listed = ", ".join(map(str, [active, *parameters]))
    w.define(name, f"{linkage} fastcc {returned} @{name}({listed}) {inline}")


class Body:
    """Writes one call of a function. Given `extremes`, callees go in line, and a rare one is an extreme."""

    def __init__(
        self, program: Program, w: Writer, active: Register, extremes: Extremes | None = None
    ) -> None:
        self.program, self.writer, self.extremes = program, w, extremes
        self.cells: dict[Variable | Array | Element, Cell] = {}
        self.active, self.returned = w.holding(active), w.holding(NONE)
        self.callers = active  # the other lanes' values are never used
        self.results: list[Cell] = []
        self.continued: list[Cell] = []  # for each open loop, the lanes that wait for its next round
        self.uniform: set[Variable] = set()  # counters that are the same in every lane

    def run(self, function: Function, arguments: Sequence[Register]) -> list[Register]:
        w = self.writer
        if function == wide.exact_product.function():
            product = w.binary("fmul", *arguments)
            return [product, w.intrinsic("fma", *arguments, w.negate(product))]
        self.cells |= zip(function.parameters, map(w.holding, arguments), strict=True)
        self.allocate([node for node in nodes.walk(function.body) if isinstance(node, Element)])
        self.block(function.body)
        return [cell.get() for cell in self.results]

    def allocate(self, elements: Sequence[Element]) -> None:
        """Zero the arrays. One whose indices are all literal needs no memory: each element is a variable."""
        w = self.writer
        indexed = {element.array for element in elements if not isinstance(element.index, nodes.Number)}
        for element in dict.fromkeys(elements):
            if isinstance(array := element.array, Array) and array not in indexed:
                self.cells[element] = w.holding(ir.splat(REAL, 0))
            elif isinstance(array, Array) and array not in self.cells:
                self.cells[array] = w.holding(Register(f"[{array.size} x {REAL}]", "zeroinitializer"))

    @contextmanager
    def skippable(self, work: Sequence[nodes.Node]) -> Iterator[None]:
        w, estimate = self.writer, self.program.usual_work if self.extremes else self.program.work
        with w.when(w.any(self.active.get())) if estimate.within(work) > _WORTH_A_BRANCH else nullcontext():
            yield

    def block(self, block: Block) -> None:
        for position, statement in enumerate(block):
            self.statement(statement)
            if (rest := block[position + 1 :]) and _jumps([statement]):
                with self.skippable(rest):
                    self.block(rest)
                return

    def statement(self, statement: nodes.Statement) -> None:
        w, active = self.writer, self.active.get()
        match statement:
            case nodes.Assign(targets, value):
                values = self.call(value) if isinstance(value, nodes.Call) else [self.value(value)]
                for target, register in zip(targets, values, strict=True):
                    self.assign(target, register, active)
            case nodes.If(condition, then, otherwise):
                test, remaining = self.value(condition), NONE
                for arm, lanes in ((then, test), (otherwise, w.invert(test))):
                    self.active.set(w.binary("and", active, lanes))
                    with self.skippable(arm):
                        self.block(arm)
                    remaining = w.binary("or", remaining, self.active.get())
                self.active.set(remaining if _jumps([statement]) else active)
            case nodes.Loop():
                self.loop(statement, active)
            case nodes.Jump(kind):
                if kind == "continue":
                    self.continued[-1].set(w.binary("or", self.continued[-1].get(), active))
                self.active.set(NONE)
            case nodes.Return(parts):
                values, mask = (
                    [self.value(part) for part in parts],
                    active if self.results or self.continued else None,
                )
                self.results = self.results or [w.cell(register.type) for register in values]
                for cell, register in zip(self.results, values, strict=True):
                    cell.set(register, mask)
                self.returned.set(w.binary("or", self.returned.get(), active))
                self.active.set(NONE)

    def loop(self, loop: nodes.Loop, entering: Register) -> None:
        w = self.writer
        start, stop = self.value(loop.start), self.value(loop.stop)
        counter = self.cells[loop.counter] = w.holding(start)
        if self.is_uniform(loop.start):
            self.uniform.add(loop.counter)
            counter = self.cells[loop.counter] = w.holding(w.extract(start, ir.index(0)))
        before = "slt" if loop.step > 0 else "sgt"
        self.continued.append(w.cell(BOOL))
        with w.loop() as after:
            fixed = loop.counter in self.uniform and self.is_uniform(loop.stop)
            if fixed:
                w.leave_unless(w.compare(before, counter.get(), w.extract(stop, ir.index(0))), after)
            else:
                self.active.set(
                    w.binary("and", self.active.get(), w.compare(before, self.value(loop.counter), stop))
                )
            if _jumps(loop.body) or not fixed:
                w.leave_unless(w.any(self.active.get()), after)
            self.continued[-1].set(NONE)
            self.block(loop.body)
            self.active.set(w.binary("or", self.active.get(), self.continued[-1].get()))
            counter.set(w.binary("add", counter.get(), loop.step))
        self.continued.pop()
        self.uniform.discard(loop.counter)
        del self.cells[loop.counter]
        self.active.set(
            w.binary("and", entering, w.invert(self.returned.get())) if _jumps(loop.body) else entering
        )

    def is_uniform(self, expression: Expression) -> bool:
        return all(
            isinstance(node, nodes.Number | Operation) or node in self.uniform
            for node in nodes.walk([expression])
        )

    def assign(self, target: Variable | Element, value: Register, active: Register) -> None:
        w, mask = self.writer, None if active == self.callers else active
        if isinstance(target, Variable):
            # Until a variable's first assignment, no lane has a value in it to keep.
            fresh = target not in self.cells and not self.continued
            self.cell(target).set(value, None if fresh else mask)
        elif target in self.cells:
            self.cells[target].set(value, mask)
        elif (address := self.address(target)).type == "ptr":
            Cell(w, REAL, address).set(value, active)
        else:
            w.scatter(value, address, active)

    def cell(self, name: Variable) -> Cell:
        if name not in self.cells:
            self.cells[name] = self.writer.cell(_TYPES[name.type])
        return self.cells[name]

    def address(self, element: Element) -> Register:
        """Return one address if the index is the same in every lane, and otherwise one for each."""
        w, array, position = self.writer, element.array, self.value(element.index)
        uniform = self.is_uniform(element.index)
        size = array.size if isinstance(array, Array) else len(array.values)
        # An idle lane may hold any index.
        position = w.intrinsic("umin", w.extract(position, ir.index(0)) if uniform else position, size - 1)
        if isinstance(array, Table):
            return w.offset("double", self.program.table(array), position)
        if uniform:
            return w.offset(REAL, self.cells[array].address, position)
        flat = w.binary("add", w.binary("mul", position, LANES), ir.vector(INT, range(LANES)))
        return w.offset("double", self.cells[array].address, flat)

    def call(self, call: nodes.Call) -> list[Register]:
        w, arguments, active = self.writer, [self.value(part) for part in call.arguments], self.active.get()
        if call.function == stable.log_ratio.function():
            return [self.log_ratio(*arguments)]
        if self.extremes and call.function.rare:
            self.extremes.add(w.words(active))
            return [ir.splat(_TYPES[kind], 0) for kind in call.function.results]
        if self.extremes:
            return Body(self.program, w, active, self.extremes).run(call.function, arguments)
        return self.program.call(w, call.function, arguments, active)

    def log_ratio(self, top: Register | None, bottom: Register, excess: Register) -> Register:
        w, active, function = self.writer, self.active.get(), stable.log_ratio.function()

        def general(top: Register) -> Register:
            return self.program.call(w, function, [top, bottom, excess], active)[0]

        return self.elementary().log_ratio(top, bottom, excess, general)

    def value(self, expression: Expression) -> Register:
        w = self.writer
        match expression:
            case nodes.Number(truth, "bool"):
                return ir.ALL if truth else NONE
            case nodes.Number(number, kind):
                return ir.splat(_TYPES[kind], nearest_float(number))
            case nodes.Constant(name):
                return ir.splat(REAL, _CONSTANTS[name])
            case Variable():
                value = self.cell(expression).get()
                return w.broadcast(value) if expression in self.uniform else value
            case Element() if expression in self.cells:
                return self.cells[expression].get()
            case Element(array):
                address = self.address(expression)
                if address.type != "ptr":
                    return w.gather(address, ir.ALL)
                return (
                    w.load(REAL, address)
                    if isinstance(array, Array)
                    else w.broadcast(w.load("double", address))
                )
            case nodes.Call():
                return self.call(expression)[0]
            case nodes.Select(condition, then, otherwise):
                test = self.value(condition)
                return w.select(test, self.where(test, then), self.where(w.invert(test), otherwise))
            case Operation("and" | "or" as connective, (first, second)):
                test = self.value(first)
                return w.binary(
                    connective, test, self.where(test if connective == "and" else w.invert(test), second)
                )
            case Operation("log1p", (Operation("/", (above, below)),)):
                excess, bottom = self.value(above), self.value(below)
                return self.log_ratio(None, bottom, excess)
            case Operation("+", (nodes.Number() | Element() as term, Operation("*", factors)), "real"):
                return w.intrinsic("fmuladd", *map(self.value, (*factors, term)))  # a step of Horner's scheme
            case Operation("pow", (nodes.Number(base), exponent)) if base == 2:
                return self.elementary().exp2(self.value(exponent))
        operands = [self.value(operand) for operand in expression.operands]
        return (self.on_reals if operands[0].type == REAL else self.on_ints)(expression.operator, *operands)

    def elementary(self) -> Elementary:
        return Elementary(self.writer, self.active.get(), self.extremes)

    def where(self, lanes: Register, expression: Expression) -> Register:
        """Return a value that is right in these lanes."""
        active, result = self.active.get(), self.writer.cell(_TYPES[expression.type])
        self.active.set(self.writer.binary("and", active, lanes))
        with self.skippable([expression]):
            result.set(self.value(expression))
        self.active.set(active)
        return result.get()

    def on_reals(self, operator: str, *operands: Register) -> Register:
        w, x = self.writer, operands[0]
        if operator in _ON_REALS:
            return w.binary(_ON_REALS[operator], *operands)
        if operator in nodes.COMPARISONS:
            return w.compare("une" if operator == "!=" else "o" + _ORDER.get(operator, "eq"), *operands)
        if operator in _INTRINSICS:
            return w.intrinsic(_INTRINSICS[operator], x)
        match operator:
            case "neg":
                return w.negate(x)
            case "min" | "max":
                y = operands[1]
                beyond = w.compare("olt" if operator == "min" else "ogt", y, x)
                return w.select(w.compare("uno", y, y), y, w.select(beyond, y, x))
            case "isnan":
                return w.compare("uno", x, x)
            case "isinf" | "isfinite":
                return w.compare("oeq" if operator == "isinf" else "olt", w.intrinsic("fabs", x), math.inf)
            case "int":
                return w.let(INT, f"freeze {w.cast('fptosi', x, INT)}")
            case "log" | "log1p" | "exp" | "expm1":
                inlined: Register = getattr(self.elementary(), operator)(x)
                return inlined
            case "pow":
                return self.elementary().power(x, operands[1], lambda: self.by_lanes(operator, operands))
        return self.by_lanes(operator, operands)

    def by_lanes(self, name: str, operands: Sequence[Register]) -> Register:
        """Call the C library for each lane."""
        w = self.writer
        places, result = [w.holding(operand).address for operand in operands], w.cell(REAL)
        with w.counting(ir.index(LANES)) as lane:
            arguments = (w.load("double", w.offset("double", place, lane)) for place in places)
            w.store(w.external("double", name, *arguments), w.offset("double", result.address, lane))
        return result.get()

    def on_ints(self, operator: str, *operands: Register) -> Register:
        w, x = self.writer, operands[0]
        if operator in _ON_INTS:
            return w.binary(_ON_INTS[operator], *operands)
        if operator in nodes.COMPARISONS:
            return w.compare({"==": "eq", "!=": "ne"}.get(operator) or "s" + _ORDER[operator], *operands)
        match operator:
            case "not":
                return w.invert(x)
            case "neg":
                return w.binary("sub", 0, x)
            case "abs":
                return w.intrinsic("smax", x, w.binary("sub", 0, x))
            case "min" | "max":
                return w.intrinsic("s" + operator, *operands)
            case "//" | "%":  # an idle lane must not divide by zero
                return w.binary(
                    "udiv" if operator == "//" else "urem", x, w.intrinsic("umax", operands[1], 1)
                )
        return w.cast("sitofp", x, REAL)
