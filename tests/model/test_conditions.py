from itertools import product

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as draw

from symtrunc.errors import LimitError
from symtrunc.model.conditions import pieces

a, b, d = sp.symbols("a b d", real=True)


@pytest.mark.parametrize(
    ("condition", "sizes"),
    [
        (sp.true, [0]),
        (sp.false, []),
        (abs(a) <= d, [2]),
        (abs(a) >= d, [1, 1]),
        (~((a < 0) | (b < 0)), [2]),
        (sp.Ne(a, 0), [1, 1]),
        (sp.Max(a, b) <= d, [2]),
        (sp.Min(a, b) <= d, [1, 1]),
        (abs(a) + abs(b) <= d, [4]),
        (sp.Eq(abs(a), d), [2, 2]),
        (abs(a) / b <= d, [2, 2]),
    ],
)
def test_pieces_are_as_few_as_is_natural(condition, sizes):
    assert [len(piece) for piece in pieces(condition)] == sizes


def test_a_known_sign_saves_a_piece():
    (piece,) = pieces(abs(a) / b <= d, sign=lambda slope: 1 if slope == 1 / b else None)
    assert set(piece) == {a / b <= d, -a / b <= d}


def test_too_many_pieces_are_refused():
    with pytest.raises(LimitError, match="pieces"):
        pieces(sp.And(*(sp.Ne(symbol, 0) for symbol in sp.symbols("p:7", real=True))))


TERMS = draw.sampled_from(
    [
        a,
        b,
        a - b,
        abs(a),
        -abs(a - b),
        sp.Max(a, b),
        sp.Min(a, 1),
        b * abs(a),
        abs(abs(a) - 1),
        sp.sign(a),
        sp.S.One,
    ]
)
RELATIONS = draw.builds(
    lambda head, left, right: head(left, right), draw.sampled_from([sp.Lt, sp.Ge, sp.Eq, sp.Ne]), TERMS, TERMS
)


@settings(max_examples=60)
@given(RELATIONS, RELATIONS, draw.sampled_from([sp.And, sp.Or, sp.Nand]))
def test_pieces_cover_exactly_the_condition(first, second, join):
    condition = join(first, second)
    found = pieces(condition)
    assert not any(part.has(sp.Abs, sp.Max, sp.Min, sp.Ne, sp.sign) for piece in found for part in piece)
    for values in product(map(sp.Integer, range(-2, 3)), repeat=2):
        at = dict(zip((a, b), values, strict=True))
        assert any(all(part.xreplace(at) for part in piece) for piece in found) == bool(
            condition.xreplace(at)
        )
