"""The "where" list: each name is explained once, straight after the formula that first uses it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat

import sympy as sp
from sympy import Basic, Symbol

from symtrunc.report.blocks import Applied, Block, Formula, Prose, expressions
from symtrunc.report.notation import Statistic
from symtrunc.report.presenter import Maximum
from symtrunc.report.rewrites import Phi
from symtrunc.report.spelling import Name

_FUNCTIONS: dict[type, tuple[str, Name]] = {
    Phi: ("the standard normal distribution function", Name.of(r"\Phi", "Φ")),
    sp.LambertW: ("the Lambert function, with its branch as subscript", Name.of("W", "W")),
    sp.polygamma: ("the digamma function", Name.of(r"\psi", "ψ")),
    sp.uppergamma: ("the upper incomplete gamma function", Name.of(r"\Gamma(\cdot, \cdot)", "Γ(·, ·)")),
    sp.lowergamma: ("the lower incomplete gamma function", Name.of(r"\gamma(\cdot, \cdot)", "γ(·, ·)")),
    sp.besseli: ("the modified Bessel function of the first kind", Name.of("I", "I")),
    sp.besselk: ("the modified Bessel function of the second kind", Name.of("K", "K")),
    sp.erfi: ("the imaginary error function", Name.of(r"\operatorname{erfi}", "erfi")),
    sp.hyper: ("the hypergeometric function", Name.of("{}_{p}F_{q}", "hyper")),
}
_FIRST_MATCH = Prose("Of several cases, the first that holds applies.")


def of_maximum(found: Maximum) -> list[Block]:
    roots, unknowns = (
        sp.Tuple(*each) if len(each) > 1 else each[0] for each in (found.roots, found.unknowns)
    )
    over = Prose("all {0}", unknowns) if found.region == sp.true else Prose("{0}", found.region)
    if found.whole:
        over = Prose("{0}, with {1} whole", over, Prose.joined(found.whole))
    blocks: list[Block] = [Formula.of(Applied(found.function, *found.unknowns), found.objective, end=",")]
    if not found.equations:
        return [*blocks, Prose("and {0} maximises it over {1}, as found by a numerical search.", roots, over)]
    text = "and {0} maximises it over {1}. As {2} is concave, that is the root of"
    ends = [","] * len(found.equations)
    root, edge = ("root", "at infinity") if found.region == sp.true else ("root in that range", "at its edge")
    return [
        *blocks,
        Prose(text, roots, over, found.function),
        *(Formula.of(None, equation, end=end) for equation, end in zip(found.equations, ends, strict=True)),
        Prose(f"or, where there is no {root}, a limit {edge}."),
    ]


def of_statistic(statistic: Statistic) -> Prose:
    words = Prose(statistic.words, *statistic.of)
    if statistic.formula is None:
        return Prose("{0} is {1}", statistic.symbol, words)
    return Prose(
        "{0} = {1} is {2}" if statistic.words else "{0} = {1}", statistic.symbol, statistic.formula, words
    )


class Glossary:
    """`phrases` and `formulas` define a symbol each; `passages` explain several, such as Q and its peak.

    Each name joins `known` once it is explained.
    """

    def __init__(
        self,
        phrases: Mapping[Symbol, Prose],
        formulas: Mapping[Symbol, Formula],
        passages: Mapping[tuple[Symbol, ...], list[Block]],
        known: set[Symbol | type],
    ) -> None:
        self.formulas, self.passages = formulas, passages
        functions = {kind: Prose("{0} is " + words, name) for kind, (words, name) in _FUNCTIONS.items()}
        self.phrases: dict[Symbol | type, Prose] = {**phrases, **functions}
        self.known = known

    def explained(self, blocks: Iterable[Block]) -> list[Block]:
        """Return the blocks, with what is new in each passage explained where its sentence ends."""
        done: list[Block] = []
        sentence: list[Block] = []
        for block in blocks:
            sentence.append(block)
            end = (
                block.end
                if isinstance(block, Formula)
                else block.template
                if isinstance(block, Prose)
                else "."
            )
            if end.endswith("."):
                done += self._with_explanations(sentence)
                sentence = []
        return done + sentence

    def _with_explanations(self, sentence: list[Block]) -> list[Block]:
        self.known.update(
            block.left for block in sentence if isinstance(block, Formula) and block.left in self.formulas
        )
        formulas: list[Formula] = []
        while new := self._take(self.formulas, [*sentence, *formulas]):
            formulas += [self.formulas[symbol] for symbol in new]
        phrases: dict[Symbol | type, Prose] = {}
        while new := self._take(self.phrases, [*sentence, *formulas, *phrases.values()]):
            phrases |= {key: self.phrases[key] for key in new}
        used = _used([*sentence, *formulas])
        passages = [symbols for symbols in self.passages if used.intersection(symbols) - self.known]
        self.known.update(*passages)

        *before, last = sentence
        running_on = isinstance(last, Formula) and bool(formulas or phrases or passages)
        leads = chain(["where" if running_on else "Here"], repeat("Further,"))
        added: list[Block] = []
        if formulas:
            ends = [","] * (len(formulas) - 1) + ["," if len(phrases) == 1 else "."]
            added += [
                Prose(next(leads)),
                *(replace(each, end=end) for each, end in zip(formulas, ends, strict=True)),
            ]
        if phrases:
            listed = Prose.joined(phrases.values(), ", ", ", and ")
            lead = next(leads) if not formulas else "and" if len(phrases) == 1 else "Here"
            added.append(Prose(lead + " {0}.", listed))
        for symbols in passages:
            added += self.explained([Prose(next(leads)), *self.passages[symbols]])
        several = any(isinstance(block, Formula) and len(block.cases) > 2 for block in (*sentence, *formulas))
        if several and sp.Piecewise not in self.known:
            self.known.add(sp.Piecewise)
            added.append(_FIRST_MATCH)
        return [*before, replace(last, end=",") if isinstance(last, Formula) and running_on else last, *added]

    def _take(self, table: Iterable[Symbol | type], blocks: list[Block]) -> list[Symbol | type]:
        used = _used(blocks) - self.known
        new = [key for key in table if key in used]
        self.known.update(new)
        return new


def _used(blocks: list[Block]) -> set[Basic | type]:
    parts = [part for block in blocks for expr in expressions(block) for part in sp.preorder_traversal(expr)]
    return {part if part.is_Symbol else type(part) for part in parts}
