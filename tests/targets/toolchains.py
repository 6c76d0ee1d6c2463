"""Build and run exported files with each language's own toolchain.

A job is an interface and a script. Each step of the script but "init" and "update" prints one line:

    ("init", *constants)   ("update", *observation)   ("state_log_lr",)   ("decide", c0, c1)
    (name of a plain function, *arguments)            ("usage", data): the header's example, and its decision
"""

import math
import os
import re
import shutil
import subprocess
import sys

import pytest

from symtrunc.targets.export import TARGETS
from symtrunc.targets.interface import OUTCOMES, Vector
from symtrunc.targets.languages.javascript import camel

C_FLAGS = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


class Toolchain:
    """The templates take m (the module), f (a function), a (arguments) and k (the number of results)."""

    inf, nan = "Inf", "NaN"
    row = "[{}]"

    def literal(self, x):
        return self.nan if math.isnan(x) else repr(float(x)).replace("inf", self.inf)

    def listed(self, values):
        return ", ".join(map(self.literal, values))

    def arguments(self, entry, values):
        return self.listed(values)

    def module(self, target):
        return target.title

    def data(self, rows):
        return ", ".join(self.row.format(self.listed(r)) if len(r) > 1 else self.literal(r[0]) for r in rows)

    def example(self, target):
        """The indented code in the opening comment of the file."""
        lines = [line.removeprefix(target.marker + " ") for line in target.source().splitlines()]
        first = lines.index(f"    {target.usage()[0]}")
        return "\n".join(line[4:] for line in lines[first : first + len(target.usage())])

    def step(self, target, name, *values):
        module = self.module(target)
        if name == "usage":
            (rows,) = values
            n, width = len(rows), len(rows[0])
            return self.usage.format(
                code=self.example(target),
                data=self.data(rows),
                columns=self.listed(row[j] for j in range(width) for row in rows),
                n=n,
                shape=f"[{width}]" * (width > 1),
                extents=f"{n}, {width}" if width > 1 else n,
            )
        if name == "init":
            return self.init.format(m=module, a=self.listed(values), comma=", " * bool(values))
        entry = next(entry for entry in target.entries if entry.name == name)
        template = getattr(self, entry.role if entry.role != "plain" or entry.size > 1 else "single")
        arguments = self.arguments(entry, values)
        return template.format(m=module, f=name, camel=camel(name), a=arguments, k=entry.size)

    def require(self):
        for tool in self.tools:
            if not shutil.which(tool):
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")

    def run(self, jobs, folder):
        """Return, for each job, the printed line of each step: a decision, or a list of floats."""
        self.require()
        targets = [TARGETS[self.language](interface) for interface, _ in jobs]
        for target in targets:
            (folder / f"{target.title}{target.suffix}").write_text(target.source())
        steps = [self.step(t, *step) for t, (_, script) in zip(targets, jobs, strict=True) for step in script]
        names = [{"m": self.module(target), "file": target.title} for target in targets]
        program = self.program.format(
            imports="\n".join(self.load.format(**name) for name in names),
            states="\n".join(getattr(self, "state", "").format(**name) for name in names),
            steps="\n".join(steps),
        )
        (folder / f"driver{targets[0].suffix}").write_text(self.finished(program))
        for command in self.commands([f"{target.title}{target.suffix}" for target in targets]):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            complaints = [line for line in done.stderr.splitlines() if not self.is_noise(line)]
            assert (done.returncode, complaints) == (0, []), done.stderr[:4000]
        lines = iter(done.stdout.splitlines())
        return [
            [_read(name, next(lines)) for name, *_ in script if name not in ("init", "update")]
            for _, script in jobs
        ]

    def finished(self, program):
        return program

    def is_noise(self, line):
        return False


def _read(step, line):
    if step not in ("decide", "usage"):
        return [float(word) for word in line.split()]
    word = line.strip()
    return list(OUTCOMES)[int(word)] if word.isdigit() else word if word in OUTCOMES else word.lower()


class C(Toolchain):
    language, tools = "c", ("cc", "c++")
    inf, nan, row = "INFINITY", "NAN", "{{{}}}"
    load, state = '#include "{file}.c"', "{m}_state s_{m};"
    program = """#include <stdio.h>
{imports}
{states}
double out[64];
static void show(int k) {{ for (int i = 0; i < k; i++) printf("%.17g ", out[i]); puts(""); }}
int main(void) {{
{steps}
}}"""
    init = "{m}_init(&s_{m}{comma}{a});"
    update = "{m}_update(&s_{m}, {a});"
    read = "{m}_{f}(&s_{m}, out); show({k});"
    decide = 'printf("%d\\n", {m}_decide(&s_{m}, {a}));'
    plain = "{m}_{f}({a}, out); show({k});"
    single = "out[0] = {m}_{f}({a}); show(1);"
    usage = '{{ double data[]{shape} = {{{data}}}; int count = {n};\n{code}\nprintf("%d\\n", decision); }}'

    def arguments(self, entry, values):
        rest = iter(values)

        def take(argument):
            if not isinstance(argument, Vector):
                return self.literal(next(rest))
            return (
                f"(double[]){{{self.listed(next(rest) for _ in argument.items)}}}"
                if argument.items
                else "NULL"
            )

        return ", ".join(map(take, entry.arguments))

    def commands(self, files):
        yield ["c++", "-x", "c++", "-fsyntax-only", *C_FLAGS, *files]
        yield ["cc", "-std=c99", "-c", *C_FLAGS, *files]
        yield ["cc", "-std=c99", "-fsanitize=undefined", "driver.c", "-o", "driver", "-lm"]
        yield ["./driver"]


class Fortran(Toolchain):
    language, tools = "fortran", ("gfortran",)
    inf, nan, row = "infinity", "not_a_number", "{}"
    load, state = "use {m}", "type({m}_state) :: s_{m}"
    program = """program driver
use, intrinsic :: ieee_arithmetic
{imports}
implicit none
{states}
real(kind(1d0)) :: infinity, not_a_number
infinity = ieee_value(1d0, ieee_positive_inf)
not_a_number = ieee_value(1d0, ieee_quiet_nan)
{steps}
end program"""
    init = "s_{m} = {m}_init({a})"
    update = "call {m}_update(s_{m}, {a})"
    read = "print '(*(es26.17e3))', {m}_{f}(s_{m})"
    decide = "print *, {m}_decide(s_{m}, {a})"
    plain = "print '(*(es26.17e3))', {m}_{f}({a})"
    single = "print *, {m}_{f}({a})"
    usage = (
        "block\nreal(kind(1d0)), parameter :: data({extents}) = reshape([{columns}], [{extents}])\n"
        "block\n{code}\nprint *, decision\nend block\nend block"
    )

    def literal(self, x):
        return f"{x:.17e}".replace("e", "d") if math.isfinite(x) else super().literal(x)

    def commands(self, files):
        strict = ["-std=f2008", "-O1", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fcheck=bounds"]
        yield ["gfortran", "-c", *strict, *files]
        yield [
            "gfortran",
            "-ffree-line-length-none",
            "driver.f90",
            *(f[:-3] + "o" for f in files),
            "-o",
            "driver",
        ]
        yield ["./driver"]


class Rust(Toolchain):
    language, tools = "rust", ("rustc",)
    inf, nan = "f64::INFINITY", "f64::NAN"
    load = "mod {m};"
    program = """{imports}
fn show(text: String) {{ println!("{{}}", text.replace(['(', ')', ','], "")); }}
#[allow(unused_mut)]
fn main() {{
{steps}
}}"""
    init = "let mut state = {m}::State::new({a});"
    update = "state.update({a});"
    read = 'show(format!("{{:?}}", state.log_lr()));'
    decide = 'println!("{{:?}}", state.decide({a}));'
    plain = single = 'show(format!("{{:?}}", {m}::{f}({a})));'
    usage = '{{ let data = [{data}];\n{code}\nprintln!("{{:?}}", decision); }}'

    def commands(self, files):
        yield ["rustc", "--edition", "2021", "-D", "warnings", "driver.rs"]
        yield ["./driver"]


class JavaScript(Toolchain):
    language, tools = "javascript", ("node",)
    inf = "Infinity"
    load = 'import * as {m} from "./{file}.mjs";'
    program = "{imports}\nlet state;\n{steps}"
    init = "state = new {m}.State({a});"
    update = "state.update({a});"
    read = 'console.log(state.logLr().join(" "));'
    decide = "console.log(state.decide({a}));"
    plain = single = 'console.log([{m}.{camel}({a})].flat().join(" "));'
    usage = "{{ const data = [{data}];\n{code}\nconsole.log(decision); }}"

    def finished(self, program):
        return re.sub(r"import (\{.*\}) from (.*);", r"const \1 = await import(\2);", program)

    def commands(self, files):
        yield ["node", "driver.mjs"]


class R(Toolchain):
    language, tools = "r", ("Rscript",)
    row = "c({})"
    load = 'source("{file}.R")'
    program = 'options(warn = 2)\n{imports}\nshow <- function(x) cat(sprintf("%.17g", x), "\\n")\n{steps}'
    init = "state <- {m}$init({a})"
    update = "state <- {m}$update(state, {a})"
    read = "show({m}${f}(state))"
    decide = 'cat({m}$decide(state, {a}), "\\n")'
    plain = single = "show({m}${f}({a}))"
    usage = 'data <- drop(rbind({data}))\n{code}\ncat(decision, "\\n")'

    def literal(self, x):
        return float(x).hex() if math.isfinite(x) else super().literal(x)  # R rounds long decimals twice

    def commands(self, files):
        yield ["Rscript", "--vanilla", "driver.R"]


class Julia(Toolchain):
    language, tools = "julia", ("julia",)
    load = 'include("{file}.jl")'
    program = '{imports}\nput(x) = println(join(x, " "))\n{steps}'
    init = "state = {m}.State({a})"
    update = "{m}.update!(state, {a})"
    read = "put({m}.log_lr(state))"
    decide = "println({m}.decide(state, {a}))"
    plain = single = "put({m}.{f}({a}))"
    usage = "data = [{data}]\n{code}\nprintln(decision)"

    def module(self, target):
        return target.module()

    def is_noise(self, line):
        return "replacing module" in line  # the example includes its file once more

    def commands(self, files):
        yield ["julia", "--startup-file=no", "-O0", "--depwarn=error", "driver.jl"]


class Matlab(Toolchain):
    language, tools = "matlab", ("octave-cli",)
    load = "r_{m} = {m}();"
    program = "{imports}\nshow = @(x) fprintf('%s\\n', sprintf('%.17g ', x{{:}}));\n{steps}"
    init = "state = r_{m}.init({a});"
    update = "state = r_{m}.update(state, {a});"
    read = "out = cell(1, {k}); [out{{:}}] = r_{m}.{f}(state); show(out);"
    decide = "disp(r_{m}.decide(state, {a}));"
    plain = single = "out = cell(1, {k}); [out{{:}}] = r_{m}.{f}({a}); show(out);"
    usage = "data = vertcat({data});\n{code}\ndisp(decision);"

    def is_noise(self, line):
        return "while preparing to exit" in line

    def commands(self, files):
        # Syntax that only Octave has is an error in the exported files; Octave's own library is full of it.
        parse = "".join(f"nargin('{file[:-2]}');" for file in files)
        strict = f"warning('error', 'Octave:language-extension'); {parse}"
        yield [
            "octave-cli",
            "--norc",
            "--eval",
            f"{strict} warning('off', 'Octave:language-extension'); driver",
        ]


class Python(Toolchain):
    language, tools = "python", ()
    inf, nan = "math.inf", "math.nan"
    load = "import {m}"
    program = "import math\n{imports}\n{steps}"
    init = "state = {m}.State({a})"
    update = "state.update({a})"
    read = "print(*state.log_lr())"
    decide = "print(state.decide({a}))"
    plain = "print(*{m}.{f}({a}))"
    single = "print({m}.{f}({a}))"
    usage = "data = [{data}]\n{code}\nprint(decision)"

    def commands(self, files):
        yield [sys.executable, "-S", "-E", "-W", "error", "driver.py"]


TOOLCHAINS = {kind.language: kind() for kind in Toolchain.__subclasses__()}
