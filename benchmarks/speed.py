"""Time symtrunc beside its peers on the same inputs, check that the answers agree, and print Markdown tables.

    python benchmarks/speed.py [closed-forms] [roots] [run] [threads] [command-line] [--only PROBLEM]

Needs Linux and the `benchmark` extra. The process is held to one core, except for `threads`.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {max(CORES)})  # before any library counts the cores

import numpy as np  # noqa: E402
import peers  # noqa: E402
from problems import CASES, CLOSED_FORMS, Benchmark, midrange, poisson, t_test  # noqa: E402

SIZES = (10**3, 10**6)
BY_NAME = {benchmark.name: benchmark for benchmark in CLOSED_FORMS}


def best(call, repeats=7, clock=time.process_time):
    """Return the least time of a call, over batches that last 5 ms or more."""

    def batch(calls):
        start = clock()
        for _ in range(calls):
            call()
        return (clock() - start) / calls

    call()
    calls = math.ceil(0.005 / max(batch(1), 1e-6))
    return min(batch(calls) for _ in range(repeats))


def table(title, header, rows):
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(shown, row)) + " |", flush=True)


def shown(cell):
    return cell if isinstance(cell, str) else f"{cell:.3g}" if cell < 100 else f"{cell:.0f}"


def agree(ours, theirs, who):
    np.testing.assert_allclose(np.array(theirs, dtype=float), ours, rtol=1e-6, atol=1e-7, err_msg=who)


def call_of(rule, columns, threads=1):
    means = len(rule.derivation.statistics.s)
    n, s, m = columns[0], columns[1 : 1 + means], columns[1 + means :]
    return lambda: rule.log_lr(n, s, m, threads=threads)


def in_turn(calls):
    for call in calls:
        call()


def first_call(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def closed_forms(benchmarks):
    arrays, single, waits, ceilings = {size: [] for size in SIZES}, [], [], []
    for benchmark in benchmarks:
        rule, points = benchmark.rule(), benchmark.points(np.random.default_rng(0), max(SIZES))
        some = np.column_stack(points)[:100].tolist()
        first_point = first_call(call_of(rule, some[0]))
        compiling = first_call(call_of(rule, [column[:10_000] for column in points]))
        call_of(rule, points)()  # compiles the loop for points beside an edge, if there are any
        stages = {name: make(*benchmark.formula(len(points))) for name, make in peers.COMPILERS.items()}
        for size, rows in arrays.items():
            columns = [column[:size] for column in points]
            calls = {"symtrunc": call_of(rule, columns)} | {
                name: stage(columns) for name, stage in stages.items()
            }
            for name, call in calls.items():
                agree(calls["symtrunc"](), call(), f"{name} on {benchmark.name}")
            ours, *others = (best(call, 5) / size * 1e9 for call in calls.values())
            rows.append([benchmark.name, ours, *others, min(others) / ours])
        traffic = best(peers.memory_alone(points), 5) / max(SIZES) * 1e9
        ceilings.append(min(others) / traffic)
        one_by_one = [[call_of(rule, point) for point in some]]
        one_by_one += [list(map(stage, some)) for stage in stages.values()]
        ours, *others = (best(partial(in_turn, calls), 5) / len(some) * 1e6 for calls in one_by_one)
        single.append([benchmark.name, ours, *others, others[0] / ours])
        waits.append([benchmark.name, first_point, compiling])
    for size, rows in arrays.items():
        ratios(f"Closed forms at {size:,} points, ns a point", "Fastest peer", rows)
    ceiling = shown(statistics.geometric_mean(ceilings))
    print(f"\nA loop that only reads the inputs and writes two results is {ceiling}x the fastest peer.")
    ratios("Closed forms at one point, µs", "NumPy", single)
    table("First calls, s", ["Problem", "One point", "Then an array"], waits)


def ratios(title, rival, rows):
    header = ["Problem", "symtrunc", *peers.COMPILERS, f"{rival} / symtrunc"]
    mean = statistics.geometric_mean(row[-1] for row in rows)
    table(title, header, [*rows, ["geometric mean", *[""] * (len(header) - 2), mean]])


def roots():
    def exponential(uniform):
        greatest = uniform(0.5, 4)
        return greatest * uniform(0.1, 0.8), greatest

    def normal(uniform):
        mean, variance = uniform(-0.6, 0.6), uniform(0.3, 1.2)
        return mean, variance + mean**2, uniform(1.5, 3), uniform(1.5, 3)

    rows = []
    for name, draw, count, peer, compared in (
        ("truncated-exponential", exponential, 10**6, peers.one_root, 10**5),
        ("truncated-normal", normal, 10**5, np.vectorize(peers.two_roots), 50),
    ):
        benchmark = Benchmark(name, (), draw)
        rule, points = benchmark.rule(), benchmark.points(np.random.default_rng(0), count)
        some = [column[:compared] for column in points]
        compiling = first_call(call_of(rule, [column[:10_000] for column in points]))
        agree(call_of(rule, some)(), peer(*some), f"SciPy on {name}")
        ours = best(call_of(rule, points), 3) / count * 1e9
        theirs = best(partial(peer, *some), 3) / compared * 1e9
        rows.append([name, ours, theirs, theirs / ours, compiling])
    table("Roots, ns a point", ["Problem", "symtrunc", "SciPy", "Ratio", "Lowering and compiling, s"], rows)


def run(count=10**7):
    """Samples lie where the two hypotheses touch, so that the test does not stop."""
    generator, n = np.random.default_rng(0), np.arange(1.0, count + 1)
    close = 1e-9
    samples = [
        (
            Benchmark("uniform-midrange", midrange(0, close), None),
            {"g1": close},
            partial(generator.uniform, -1, 1),
            lambda x: ([], [-x, x]),
        ),
        (
            Benchmark("normal-t", t_test(0, close), None),
            {"mu1": close},
            partial(generator.normal, 0, 1),
            lambda x: ([x, x * x], []),
        ),
        (
            Benchmark("poisson", poisson(1.5, 1.5 + close), None),
            {"lam1": 1.5 + close},
            partial(generator.poisson, 1.5),
            lambda x: ([x], []),
        ),
    ]
    rows = []
    for benchmark, constants, draw, terms in samples:
        data, rule = draw(count).astype(float), benchmark.rule(constants)
        stage = peers.with_numpy(*benchmark.formula(1 + sum(map(len, terms(data)))))

        def with_numpy(data=data, stage=stage, terms=terms):
            Y, T = terms(data)
            columns = [n, *(np.cumsum(y) / n for y in Y), *map(np.maximum.accumulate, T)]
            log_lr = stage(columns)()
            assert not (np.maximum(*log_lr)[9:] >= math.log(1e12)).any()
            return [values[-1] for values in log_lr]

        def ours(rule=rule, data=data):
            return rule.run(data, c=1e-12, min_n=10)

        for _ in range(3):  # so that all that will be compiled has been
            assert ours().n == count
        np.testing.assert_allclose(with_numpy(), ours().log_lr, atol=1e-5)
        tracemalloc.start()
        ours()
        memory = tracemalloc.get_traced_memory()[1] / 1000
        tracemalloc.stop()
        times = [best(call, 2) / count * 1e9 for call in (ours, with_numpy)]
        rows.append([benchmark.name, *times, times[1] / times[0], memory])
    table(
        f"run over {count:,} observations, ns each",
        ["Problem", "symtrunc", "NumPy", "Ratio", "Extra kB"],
        rows,
    )


def threads(count=10**7):
    os.sched_setaffinity(0, CORES)
    rows = []
    for name in ("normal-mean", "uniform-midrange", "normal-effect-size"):
        rule, points = BY_NAME[name].rule(), BY_NAME[name].points(np.random.default_rng(0), count)
        one, every = (
            best(call_of(rule, points, k), clock=time.perf_counter) / count * 1e9 for k in (1, len(CORES))
        )
        rows.append([name, one, every, one / every])
    os.sched_setaffinity(0, {max(CORES)})
    table(f"Threads at {count:,} points, wall ns a point", ["Problem", "1", str(len(CORES)), "Ratio"], rows)


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.csv"
        np.savetxt(data, np.random.default_rng(0).uniform(-1, 1, 100), header="x", comments="")
        program, problem = Path(sys.executable).with_name("symtrunc"), CASES / "uniform-midrange.toml"
        ours = [program, "run", problem, data, "--c", "1e-3"]
        times = [
            best(partial(subprocess.run, command, check=True, capture_output=True), 5, time.perf_counter)
            for command in (ours, [sys.executable, "-c", "import sympy"])
        ]
    table("Command line, wall s", ["symtrunc run", "import sympy", "Ratio"], [[*times, times[0] / times[1]]])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="the tables to make; by default, all")
    parser.add_argument("--only", action="append", choices=BY_NAME, help="a closed form to keep to")
    arguments = parser.parse_args()
    parts = {
        "closed-forms": lambda: closed_forms([BY_NAME[name] for name in arguments.only or BY_NAME]),
        "roots": roots,
        "run": run,
        "threads": threads,
        "command-line": command_line,
    }
    if not set(arguments.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with np.errstate(all="ignore"):  # the peers work out arms that they do not use
        for name in arguments.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
