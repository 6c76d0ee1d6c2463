"""MATLAB and Octave, as one function file that returns a struct of handles."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Assign, Element, Function, Loop, Return, Table, Variable, walk
from symtrunc.targets import fills
from symtrunc.targets.interface import COSTS, Entry
from symtrunc.targets.naming import result_names
from symtrunc.targets.printer import Binding
from symtrunc.targets.target import INIT_COMMENT, Target, separated, words

VECTORISE = """function varargout = each_point(f, varargin)
    % Call f on each element of the arguments, which are expanded to a common size.
    common = 0;
    for k = 1:numel(varargin)
        common = common + zeros(size(varargin{k}));
    end
    expanded = cellfun(@(x) double(x) + common, varargin, 'UniformOutput', false);
    [varargout{1:max(nargout, 1)}] = arrayfun(f, expanded{:});
end"""


class Matlab(Target):
    suffix = ".m"
    marker = "%"
    continuation = (" ...", "")
    member = "state.{}"
    blank = "~"
    eager = True
    first_index = 1
    subscript = "{}({})"
    branches = ("if {}", "elseif {}", "else")
    end_if = ("end",)
    reserved = words(
        """arguments break case catch classdef continue do else elseif end end_try_catch end_unwind_protect
        endarguments endclassdef endenumeration endevents endfor endfunction endif endmethods endparfor
        endproperties endspmd endswitch endwhile enumeration events for function global if methods otherwise
        parfor persistent properties return spmd switch try until unwind_protect unwind_protect_cleanup
        while Inf NaN ans arrayfun assert cellfun decision double each_point eps false init isempty isscalar
        nargin nargout numel pi size state strcmp struct test true varargin varargout zeros"""
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "~",
        "!=": "~=",
        "pow": "^",
        "inf": "Inf",
        "nan": "NaN",
        "epsilon": "eps",
    }
    calls: ClassVar[Mapping[str, str]] = {
        name: name for name in (*nodes.PRIMITIVES, *nodes.PREDICATES) if name != "pow"
    } | {"int": "fix", "%": "mod"}
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        "float": ("{}", Binding.ATOM),
        "outcome ==": ("strcmp({}, {})", Binding.ATOM),
        "//": ("floor({} / {})", Binding.ATOM),
    }
    fills: ClassVar[fills.Fills] = {**fills.NAN_AWARE, **fills.REAL_VALUED}

    def outcome(self, name: str) -> str:
        return f"'{name}'"

    def open(self, parameters: Iterable[Variable]) -> list[str]:
        super().open([])
        self.locals.taken |= self.globals.taken  # a variable may not take its function's name
        return [self.name(parameter) for parameter in parameters]

    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    def instructions(self) -> list[str]:
        return [
            f"Save this file as {self.title}.m. It returns a struct of functions; those that take no state "
            "accept arrays of compatible sizes."
        ]

    def usage(self) -> list[str]:
        width = len(self.interface.observation)
        count, row = "numel(data)", "data(i)"
        if width > 1:
            count, row = "size(data, 1)", ", ".join(f"data(i, {j + 1})" for j in range(width))
        return [
            f"test = {self.title}();",
            f"state = test.init({', '.join(self.constants())});",
            f"for i = 1:{count}",
            f"    state = test.update(state, {row});",
            "    decision = test.decide(state, 1e-3);",
            "    if ~strcmp(decision, 'continue'), break; end",
            "end",
        ]

    def self_test_command(self) -> str:
        return f"""octave --eval 'test = {self.title}(); fprintf("%d checks failed\\n", test.self_test())'"""

    def file(self, header: list[str]) -> list[str]:
        handles = [f"test.{name} = @{name};" for name in ("init", *(entry.name for entry in self.entries))]
        parameters = self.constants()
        self.as_doubles(self.interface.constants)
        values = self.indent(f"state.{field} = {value};" for field, value in self.first_values())
        return separated(
            [
                [
                    f"function test = {self.title}()",
                    *self.commented(header),
                    "",
                    *self.indent(handles),
                    "end",
                ],
                self.local(INIT_COMMENT, ["state"], "init", parameters, values),
                *map(self.entry, self.entries),
                VECTORISE.splitlines(),
                *self.definitions(),
            ]
        )

    def local(
        self, comment: str, outputs: list[str], name: str, parameters: list[str], body: list[str]
    ) -> list[str]:
        signature = f"function {_bracketed(outputs)} = {name}({', '.join(parameters)})"
        return [signature, *self.indent(self.comment(comment)), *body, "end"]

    def as_doubles(self, parameters: tuple[Variable, ...]) -> None:
        """Convert arguments where they are used: MATLAB would round all arithmetic to an integer's type."""
        self.locals.given.update({parameter: f"double({self.name(parameter)})" for parameter in parameters})

    def entry(self, entry: Entry) -> list[str]:
        parameters = self.open(entry.parameters)
        listed, outputs = ", ".join(parameters), self.outputs(entry.call.function, "")
        value = self.text(entry.call)
        if entry.role == "update":
            self.as_doubles(entry.parameters)
            scalar = " && ".join(f"isscalar({name})" for name in parameters)
            body = [
                f"assert({scalar}, 'Give one observation at a time.');",
                *self.assign(self.storing(entry)),
            ]
            outputs = ["state"]
        elif entry.role == "decide":
            first, second = map(self.name, COSTS)
            outputs = ["decision"]
            body = ["if nargin < 3", f"    {second} = {first};", "end", f"decision = {value};"]
        elif entry.role == "plain" and parameters:
            direct = entry.call.arguments == entry.parameters
            handle = f"@{self.name(entry.call.function)}" if direct else f"@({listed}) {value}"
            body = [f"{_bracketed(outputs)} = each_point({handle}, {listed});"]
        else:
            body = [f"{_bracketed(outputs)} = {value};"]
        parameters = ["state"] * (entry.role != "plain") + parameters
        return self.local(entry.comment, outputs, entry.name, parameters, self.indent(body))

    def outputs(self, function: Function, suffix: str = "_out") -> list[str]:
        names = (
            [name + suffix for name in result_names(function)] if len(function.results) > 1 else ["result"]
        )
        return [self.locals.name(i, name) for i, name in enumerate(names)]

    def table(self, table: Table) -> list[str]:
        return [f"{self.name(table)} = [{', '.join(map(self.number, table.values))}];"]

    def define(self, function: Function) -> list[str]:
        read = {node.array for node in walk(function.body) if isinstance(node, Element)}
        head = [*self.table(table) for table in self.tables if table in read]
        head += [f"{self.name(array)} = zeros(1, {array.size});" for array in self.arrays]
        parameters = [self.name(parameter) for parameter in function.parameters]
        body = self.indent(head) + self.block(function.body)
        return self.local(function.comment, self.outputs(function), self.name(function), parameters, body)

    def assign(self, statement: Assign) -> list[str]:
        targets = list(map(self.target, statement.targets))
        return [f"{_bracketed(targets)} = {self.text(statement.value)};"]

    def loop(self, loop: Loop) -> list[str]:
        return [f"for {self.name(loop.counter)} = {self.colon_range(loop)}", *self.block(loop.body), "end"]

    def give(self, statement: Return) -> list[str]:
        outputs = self.outputs(self.function)
        pairs = zip(
            [_bracketed(outputs)] if self.forwarded(statement) else outputs, statement.values, strict=True
        )
        return [f"{out} = {self.text(value)};" for out, value in pairs] + ["return"] * (
            not self.is_last(statement)
        )


def _bracketed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"[{', '.join(names)}]"
