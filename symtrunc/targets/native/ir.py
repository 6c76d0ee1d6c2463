"""Writing LLVM's assembly language, with every value a vector of `LANES`."""

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass, field
from itertools import count

from llvmlite.binding import get_host_cpu_features

LANES = 16  # several registers, whose chains of dependent operations overlap
REAL, INT, FLAGS, BITS, POINTERS = (f"<{LANES} x {lane}>" for lane in ("double", "i32", "i1", "i64", "ptr"))
# Without mask registers, LLVM would pack and unpack flags around every operation. True is then 64 ones.
BOOL = FLAGS if get_host_cpu_features().get("avx512f") else BITS
_SUFFIXES = {"double": "f64", "ptr": "p0"}


@dataclass(frozen=True)
class Register:
    """A typed value: a register or a literal."""

    type: str
    text: str
    flags: Register | None = field(default=None, compare=False)  # the comparison behind a widened mask

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def lane(self) -> str:
        return self.type.split()[-1].rstrip(">")


def vector(kind: str, values: Sequence[float]) -> Register:
    lane = Register(kind, "").lane
    texts = (literal(value) if lane == "double" else int(value) for value in values)
    return Register(kind, "<" + ", ".join(f"{lane} {text}" for text in texts) + ">")


def literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


def splat(kind: str, value: float) -> Register:
    lane = Register(kind, "").lane
    return Register(kind, f"splat ({lane} {literal(value) if lane == 'double' else int(value)})")


def index(value: int) -> Register:
    return Register("i64", str(value))


ALL, NONE = splat(BOOL, -1), splat(BOOL, 0)
_ZERO, _NAN = splat(REAL, 0), splat(REAL, math.nan)
Operand = Register | float


class Module:
    """Global definitions, each kept once."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def source(self) -> str:
        # Without the attribute LLVM splits 512-bit vectors on processors that prefer narrower ones.
        return "\n".join(
            [*self.definitions.values(), 'attributes #0 = { nounwind "min-legal-vector-width"="512" }']
        )


class Writer:
    """The body of one function. A number among the operands takes the type of the register beside it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._serial = count()
        self.steps: dict[Register, str] = {}  # the instruction that made each register
        self.has_branched = False
        self.stored: dict[Register, Register] = {}  # what cells were given since the last branch

    def define(self, name: str, header: str) -> None:
        self.module.definitions[name] = "\n".join([f"define {header} #0 {{", *self._entry, *self._lines, "}"])

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def let(self, kind: str, instruction: str) -> Register:
        register = Register(kind, f"%r{next(self._serial)}")
        self.do(f"{register.text} = {instruction}")
        self.steps[register] = instruction
        return register

    def binary(self, operation: str, *operands: Operand) -> Register:
        a, b = _alike(operands)
        if (neutral := {"and": ALL, "or": NONE}.get(operation)) in (a, b):
            return b if a == neutral else a
        return self.let(a.type, f"{operation} {a}, {b.text}")

    def compare(self, predicate: str, *operands: Operand) -> Register:
        a, b = _alike(operands)
        instruction = "fcmp" if a.lane == "double" else "icmp"
        kind = FLAGS if a.type != a.lane else "i1"
        return self._mask(self.let(kind, f"{instruction} {predicate} {a}, {b.text}"))

    def _mask(self, flags: Register) -> Register:
        """Return a vector of FLAGS as a BOOL, fenced so that LLVM does not narrow it again."""
        if flags.type in ("i1", BOOL):
            return flags
        wide = self.cast("bitcast", self.cast("sext", flags, BITS), REAL)
        return replace(self.cast("bitcast", self.intrinsic("arithmetic.fence", wide), BOOL), flags=flags)

    def _flags(self, mask: Register) -> Register:
        if mask.lane == "i1":
            return mask
        return mask.flags or self.let(FLAGS, f"icmp slt {mask}, zeroinitializer")

    def select(self, condition: Register, *operands: Operand) -> Register:
        a, b = _alike(operands)
        if condition.type == BITS and not condition.flags and {a, b} & {_ZERO, _NAN}:
            # LLVM would first compare the mask with 0, not knowing that its bits are all alike.
            if b not in (_ZERO, _NAN):
                condition, a, b = self.invert(condition), b, a
            operation, mask = ("and", condition) if b == _ZERO else ("or", self.invert(condition))
            return self.cast("bitcast", self.binary(operation, self.cast("bitcast", a, BITS), mask), REAL)
        return self.let(a.type, f"select {self._flags(condition)}, {a}, {b}")

    def cast(self, operation: str, value: Register, kind: str) -> Register:
        return self.let(kind, f"{operation} {value} to {kind}")

    def negate(self, value: Register) -> Register:
        return self.let(value.type, f"fneg {value}")

    def invert(self, mask: Register) -> Register:
        return self.binary("xor", mask, -1)

    def external(self, kind: str, name: str, *arguments: Register) -> Register:
        self.module.definitions[name] = f"declare {kind} @{name}({', '.join(a.type for a in arguments)})"
        call = f"call {kind} @{name}({', '.join(map(str, arguments))})"
        if kind != "void":
            return self.let(kind, call)
        self.do(call)
        return Register(kind, "")

    def intrinsic(self, name: str, *operands: Operand) -> Register:
        arguments = _alike(operands)
        return self.external(arguments[0].type, f"llvm.{name}.{_suffix(arguments[0].type)}", *arguments)

    def any(self, mask: Register) -> Register:
        return self.compare("ne", self.cast("bitcast", self._flags(mask), f"i{LANES}"), 0)

    def total(self, value: Register) -> Register:
        return self.external(value.lane, f"llvm.vector.reduce.add.{_suffix(value.type)}", value)

    def words(self, mask: Register) -> Register:
        """Return -1 in the lanes of a mask, and 0 in the others."""
        return mask if mask.type == BITS else self.cast("sext", mask, BITS)

    def bits(self, mask: Register) -> Register:
        return self.cast("zext", self.cast("bitcast", self._flags(mask), f"i{LANES}"), "i64")

    def lowest(self, bits: Register) -> Register:
        return self.external("i64", "llvm.cttz.i64", bits, Register("i1", "0"))

    def seldom(self, condition: Register) -> Register:
        return self.intrinsic("expect", condition, 0)

    def extract(self, value: Register, lane: Register) -> Register:
        return self.let(value.lane, f"extractelement {value}, {lane}")

    def shuffle(self, value: Register, lanes: Sequence[int], following: Register | None = None) -> Register:
        return self.let(value.type, f"shufflevector {value}, {following or value}, {vector(INT, lanes)}")

    def broadcast(self, scalar: Register) -> Register:
        kind = f"<{LANES} x {scalar.type}>"
        return self.shuffle(self.let(kind, f"insertelement {kind} poison, {scalar}, i32 0"), [0] * LANES)

    def offset(self, kind: str, base: Register, steps: Register) -> Register:
        return self.let(
            "ptr" if steps.type == steps.lane else POINTERS, f"getelementptr {kind}, {base}, {steps}"
        )

    def load(self, kind: str, address: Register) -> Register:
        return self.let(kind, f"load {kind}, {address}, align 1")

    def store(self, value: Register, address: Register) -> None:
        self.do(f"store {value}, {address}, align 1")

    def gather(self, addresses: Register, mask: Register) -> Register:
        name = f"llvm.masked.gather.{_suffix(REAL)}.{_suffix(POINTERS)}"
        return self.external(REAL, name, addresses, Register("i32", "1"), self._flags(mask), splat(REAL, 0))

    def scatter(self, value: Register, addresses: Register, mask: Register) -> None:
        name = f"llvm.masked.scatter.{_suffix(REAL)}.{_suffix(POINTERS)}"
        self.external("void", name, value, addresses, Register("i32", "1"), self._flags(mask))

    def cell(self, kind: str) -> Cell:
        """Return a mutable variable that is 0 when the function is entered."""
        address = Register("ptr", f"%c{next(self._serial)}")
        self._entry += [
            f"{address.text} = alloca {kind}, align 64",
            f"store {kind} zeroinitializer, {address}",
        ]
        if kind.startswith("<") and not self.has_branched:
            self.stored[address] = splat(kind, 0)
        return Cell(self, kind, address)

    def room(self, doubles: int) -> Register:
        """Return the address of memory that the function has to itself."""
        address = Register("ptr", f"%c{next(self._serial)}")
        self._entry.append(f"{address.text} = alloca [{doubles} x double], align 64")
        return address

    def holding(self, value: Register) -> Cell:
        cell = self.cell(value.type)
        cell.set(value)
        return cell

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        inside, after = self._label(), self._label()
        self._branch(f"{condition}, label %{inside}, label %{after}", inside)
        yield
        self._branch(f"label %{after}", after)

    @contextmanager
    def loop(self) -> Iterator[str]:
        """Repeat for ever. Yields the label that `leave_unless` takes."""
        top, after = self._label(), self._label()
        self._branch(f"label %{top}", top)
        yield after
        self._branch(f"label %{top}", after)

    @contextmanager
    def counting(self, stop: Register) -> Iterator[Register]:
        """Repeat with a counter from 0 up to `stop`."""
        counter = self.holding(index(0))
        with self.loop() as after:
            value = counter.get()
            self.leave_unless(self.compare("slt", value, stop), after)
            yield value
            counter.set(self.binary("add", value, 1))

    def leave_unless(self, condition: Register, after: str) -> None:
        onward = self._label()
        self._branch(f"{condition}, label %{onward}, label %{after}", onward)

    def _branch(self, targets: str, following: str) -> None:
        self.do(f"br {targets}\n{following}:")
        self.has_branched = True
        self.stored.clear()

    def _label(self) -> str:
        return f"b{next(self._serial)}"


@dataclass(frozen=True)
class Cell:
    writer: Writer
    type: str
    address: Register

    def get(self) -> Register:
        return self.writer.stored.get(self.address) or self.writer.load(self.type, self.address)

    def set(self, value: Register, mask: Register | None = None) -> None:
        value = value if mask is None else self.writer.select(mask, value, self.get())
        self.writer.store(value, self.address)
        self.writer.stored[self.address] = value


def _alike(operands: Sequence[Operand]) -> list[Register]:
    kind = next((operand.type for operand in operands if isinstance(operand, Register)), REAL)

    def constant(number: float) -> Register:
        if kind.startswith("<"):
            return splat(kind, number)
        return Register(kind, literal(number) if kind == "double" else str(number))

    return [operand if isinstance(operand, Register) else constant(operand) for operand in operands]


def _suffix(kind: str) -> str:
    lane = Register(kind, "").lane
    return f"v{kind.split()[0][1:]}" * (kind != lane) + _SUFFIXES.get(lane, lane)
