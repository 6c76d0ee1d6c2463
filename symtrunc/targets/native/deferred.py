"""Rare functions, which are compiled when an input first reaches them.

Each has a module of its own, which follows the loop's in one source. The loop calls it through a slot, and
calls back into Python, through `@compile`, while that slot is empty.
"""

import math
from collections.abc import Sequence

from symtrunc.targets.native import ir

SEPARATOR = "\n; deferred\n"


def joined(main: str, modules: Sequence[str]) -> str:
    """Return the source of a loop with its rare functions."""
    shared = "\n@compile = global ptr null\n@misses = global i64 0" if modules else ""
    return SEPARATOR.join([main + shared, *modules])


def stand_in(name: str, parameters: Sequence[str], results: Sequence[str], index: int) -> str:
    """Return a function that calls rare function `index`, or counts a miss if it could not be compiled."""
    passed = ", ".join(f"{kind} %p{k}" for k, kind in enumerate(parameters))
    returned = "{" + ", ".join(results) + "}"
    nothing = ", ".join(str(ir.splat(kind, math.nan if kind == ir.REAL else 0)) for kind in results)
    return f"""@slot{index} = global ptr null
define internal fastcc {returned} @{name}({passed}) noinline #0 {{
  %first = load atomic ptr, ptr @slot{index} acquire, align 8
  %empty = icmp eq ptr %first, null
  br i1 %empty, label %ask, label %run
ask:
  %compile = load ptr, ptr @compile
  call void %compile(i64 {index}, ptr @slot{index})
  %second = load atomic ptr, ptr @slot{index} acquire, align 8
  %failed = icmp eq ptr %second, null
  br i1 %failed, label %miss, label %run
run:
  %code = phi ptr [%first, %0], [%second, %ask]
  %results = call fastcc {returned} %code({passed})
  ret {returned} %results
miss:
  atomicrmw add ptr @misses, i64 1 seq_cst
  ret {returned} {{{nothing}}}
}}"""
