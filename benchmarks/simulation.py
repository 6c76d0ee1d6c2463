"""Time `rule.simulate` on §7 beside a vectorised NumPy simulation of the same test, and print a table.

    python benchmarks/simulation.py [--runs N]

Both use one thread, and the times are CPU times. The two must agree within their standard errors.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np

import symtrunc as st

PROBLEM = st.load(Path(__file__).parents[1] / "examples" / "midrange.toml")
G0, G1, V = 0.0, 0.5, 4.0
POINT, COSTS = {"a": 1, "b": 1}, (1e-3, 1e-6)
BATCH, REPEATS = 2**14, 5  # a batch stays in the cache


def with_numpy(c, runs):
    """Return the share of runs that accept H1, and the mean n. Runs move in step, and leave as they stop."""
    generator, threshold, wrong, observations = np.random.default_rng(1), -math.log(c), 0, 0
    for start in range(0, runs, BATCH):
        low = high = generator.uniform(-1, 1, min(BATCH, runs - start))
        n, observations = 1, observations + len(low)
        while len(low):
            x = generator.uniform(-1, 1, len(low))
            low, high = np.minimum(low, x), np.maximum(high, x)
            n, observations = n + 1, observations + len(x)
            width, middle = high - low, (high + low) / 2
            stretch = 2 * np.maximum(middle - G0, G1 - middle)  # to reach the further hypothesis
            going = (n * np.log1p(stretch / width) < threshold) & (width + stretch <= V)
            wrong += np.count_nonzero(~going & (middle > (G0 + G1) / 2))
            low, high = low[going], high[going]
    return wrong / runs, observations / runs


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def compare(rule, c, runs):
    """Return the mean n, then the least nanoseconds an observation of ours and of NumPy's, timed in turn."""
    our_times, their_times = [], []
    for _ in range(REPEATS):
        seconds, ours = timed(lambda: rule.simulate(POINT, c, runs=runs, seed=1, executor=1))
        our_times.append(1e9 * seconds / (runs * ours.mean_n))
        seconds, (error, mean_n) = timed(lambda: with_numpy(c, runs))
        their_times.append(1e9 * seconds / (runs * mean_n))
    np.testing.assert_allclose(error, ours.probability["H1"], atol=6 * ours.standard_error["H1"])
    np.testing.assert_allclose(mean_n, ours.mean_n, atol=6 * ours.mean_n_error)
    return mean_n, min(our_times), min(their_times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2_000_000)
    runs, rule = parser.parse_args().runs, st.derive(PROBLEM).lambdify()
    print(
        f"The first call, which compiles, took {timed(lambda: rule.simulate(POINT, 0.5, runs=1))[0]:.2f} s.\n"
    )
    print("| c | runs | mean n | symtrunc, ns an observation | NumPy, ns an observation | ratio |")
    print("| --- " * 6 + "|")
    for c in COSTS:
        mean_n, ours, theirs = compare(rule, c, runs)
        print(f"| {c:g} | {runs} | {mean_n:.1f} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
