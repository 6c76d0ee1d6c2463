import io
import tracemalloc
from itertools import chain, islice, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as draw

from symtrunc.errors import DataError, LimitError, SymtruncError
from symtrunc.model.data_file import DataFile


class Pipe(io.BufferedIOBase):
    """A stream that hands over one chunk at a time."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def read1(self, size=-1):
        return next(self.chunks, b"")


def rows(stream, names="x", **options):
    """The line and the numbers of each observation."""
    blocks = DataFile(stream, names.split(), **options)
    return [pair for b in blocks for pair in zip(b.lines.tolist(), b.values.tolist(), strict=True)]


def values(text, names="x", **options):
    return [x for _, row in rows(io.BytesIO(text.encode()), names, **options) for x in row]


@pytest.mark.parametrize(
    "text",
    [
        "x\n0.25\n-1.5\n1200\n",
        "0.25\n-1.5\n1200",
        "\ufeffx\r\n0.25\r\n-1.5\r\n1200\r\n",
        "x\r0.25\r-1.5\r1200\r",
        " X \n .25 \n−1.5\n+1.2E3\n",
        "Weights of three parts\nweight\n0.25\n-1.5\n1200\n",
        "Depth (0.1 mm)\n0.25\n-1.5\n1200\n",
        "Trial 3, May 2024\n\nx\n0.25\n\n-1.5\n1200\n\n\n",
        "# from the lab\n# x\n0.25\n# after lunch\n-1.5\n1200\n",
        "x\n0,25\n-1,5\n1200\n",
        "site;x\nA;0,25\nB;-1,5\n;\nC;1.200,0\n",
        "sep=;\nsite;x\nA;0,25\nB;-1,5\nC;1 200\n",
        "site\tx\nA b\t0.25\nB\t-1.5\nC\t1,200.0\n",
        'site,x\n"A, ""north""\nside","0,25"\nB,"-1,5"\nC,1200\n',
        "rownames,dat\n1,0.25\n2,-1.5\n3,1200\n",
        '"","value"\n"1",0.25\n"2",-1.5\n"3",1200\n',
        ",0\n0,0.25\n1,-1.5\n2,1200\n",
        "x,other,\n0.25,NA,\n-1.5,,\n1200,7,\n",
        "id   x\n1   0.25\n2  -1.5\n3   1200\n",
        '"x"\n"1" 0.25\n"2" -1.5\n"3" 1200\n',
    ],
)
def test_one_column_as_people_save_it(text):
    assert values(text) == [0.25, -1.5, 1200]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1,2.5\n3,4\n", {}),
        ("1;2,5\n3;4\n", {}),
        ("1 2.5\n3 4\n", {}),
        ("Y,note,X\n2.5,a,1\n4,b,3\n", {}),
        ("before,after\n1,2.5\n3,4\n", {}),
        ("Arm B,Arm A\n2.5,1\n4,3\n", {"columns": ["arm_a", "arm b"]}),
        ("2.5,9,1\n4,9,3\n", {"columns": ["3", "1"]}),
        ("2023,2024\n1,2.5\n3,4\n", {"skip": 1}),
        ('"x" "y"\n"1" 1 2.5\n"2" 3 4\n', {}),
    ],
)
def test_several_coordinates(text, options):
    assert values(text, "x y", **options) == [1, 2.5, 3, 4]


def test_truth_values_are_ones_and_zeros():
    assert values("x\nTRUE\nfalse\n") == [1, 0]


@pytest.mark.parametrize(("decimal", "expected"), [(",", [1.234, 5.678]), (".", [1234, 5678])])
def test_a_stated_mark_settles_what_is_ambiguous(decimal, expected):
    assert values("a;x\n1;1,234\n2;5,678\n", decimal=decimal) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no observations"),
        ("x\n", "no observations"),
        ("x\n1\nNA\n2\n", "row 3, column 'x': the value is missing"),
        ("NA\n1\n", "row 1, column 1: the value is missing"),
        ('x\n1\n""\n', "row 3, column 'x': the value is missing"),
        ("a,x\nfirst,\nsecond,2\n", "row 2, column 'x': the value is missing"),
        ("<0.5\n1\n", "row 1, column 1: '<0.5' is not a finite number"),
        ("x\noops\n1\n", "row 2, column 'x': 'oops' is not a finite number"),
        ("weight\noops\n1\n", r"row 2 \(oops\) holds no number.*--skip 1"),
        ("about 0.5\n1\n", "row 1 .*not a number.*--skip 1"),
        ('""\n1\n', "row 1 .*not a number"),
        ("－０．５\n1\n", "row 1 .*not a number"),
        ("x\n1\ninf\n", "row 3.*not a finite number"),
        ("x\n1e999\n", "row 2.*too large"),
        ("a;x\n1;1.234\n", "row 2.*ambiguous.*--decimal"),
        ("x\n1,234\n", "row 2.*ambiguous.*--decimal"),
        ("a;x\n1;0,5\n2;0.5\n", "row 3.*decimal mark"),
        ("1,5\n2,5\n", "If 1,5 is one number, give --decimal ,"),
        ("a,x\n1,2\n1,2,5\n", "row 3 has 3 cell"),
        ("a,x\n1,2,5\n1,2,5\n", "row 2 has 3 cell"),
        ("a,x\n1,2\nTotal,2\n", "row 3 is labelled 'Total'"),
        ('a,x\n1,2\n"open,3\n', "row 3: a quotation mark"),
        ("a,b\n1,2\n", "columns 'a', 'b'. Choose with --column"),
        ("x,x\n1,2\n", "columns 1 and 2 are each named 'x'"),
        ("text\n" * 300 + "1\n", "give --skip"),
    ],
)
def test_a_fault_is_named_with_its_row(text, said):
    with pytest.raises(DataError, match=said):
        values(text)


@pytest.mark.parametrize(
    ("columns", "said"),
    [(["wieght"], "Did you mean 'weight'"), (["3"], "no column '3'"), (["1", "2"], "--column 1 time")],
)
def test_a_wrong_choice_of_column(columns, said):
    with pytest.raises(DataError, match=said):
        values("id,weight\n1,2\n", columns=columns)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused(encoding):
    with pytest.raises(DataError, match="Save it as CSV in UTF-8"):
        rows(io.BytesIO("Größe\n1\n".encode(encoding)))


def test_an_endless_line_is_refused():
    with pytest.raises(LimitError, match="one observation a line"):
        rows(Pipe(repeat(b"1," * 50_000)))


def test_rows_come_as_they_arrive_and_before_a_later_fault():
    pipe = Pipe([b"x\n1\n", b"2\nNA\n", b"3\n"])
    assert [block.values.tolist() for block in islice(DataFile(pipe, ["x"]), 2)] == [[[1]], [[2]]]
    assert list(pipe.chunks) == [b"3\n"]


def test_memory_does_not_grow_with_the_file():
    chunk = (b"a label of some length " * 8 + b",0.25\n") * 500
    tracemalloc.start()
    count = sum(len(b.values) for b in DataFile(Pipe(chain([b"site,x\n"], repeat(chunk, 200))), ["x"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 100_000
    assert peak < 20 * len(chunk)


@settings(max_examples=60)
@given(
    draw.lists(draw.floats(allow_nan=False, allow_infinity=False), max_size=12),
    draw.sampled_from([",.", ";,", "\t.", "\t,", ";.", " ."]),
    draw.integers(1, 60),
)
def test_every_float_is_read_exactly_however_the_stream_is_cut(numbers, marks, size):
    separator, decimal = marks
    numbers = [0.5, *numbers]
    lines = ["site x", *(f"é {x!r}" for x in numbers)]
    raw = "\r\n".join(lines).replace(" ", separator).replace(".", decimal).encode()
    pipe = Pipe(raw[start : start + size] for start in range(0, len(raw), size))
    assert rows(pipe) == [(line, [x]) for line, x in enumerate(numbers, 2)]


CELLS = draw.sampled_from(["1", "2.5", "2,5", "1.234", '"3"', " 4", "5.", "1_0", "nan", "", "a", "Sum", "# "])


@settings(max_examples=200)
@given(
    draw.lists(draw.lists(CELLS, min_size=1, max_size=3), max_size=3), draw.sampled_from([",.", ";,", " ."])
)
def test_the_fast_path_agrees_with_the_careful_one(table, marks):
    def outcome(chunks):
        try:
            return rows(Pipe(chunks))
        except SymtruncError as error:
            return str(error)

    separator, decimal = marks
    top = f"a{separator}x\n0{separator}0{decimal}5\n".encode()
    rest = "".join(separator.join(cells) + "\n" for cells in table).encode()
    assert outcome([top, rest]) == outcome([top + rest])  # the first chunk is always read row by row
