"""Time the exported C of Schwarz's section 7 against a plain C version of the same test.

    python benchmarks/exported_c.py

Each version is a translation unit of its own, built with the same flags and called on the same inputs in
alternate rounds. A ratio is the exported code's best CPU time over the plain code's.
"""

import subprocess
import tempfile
from pathlib import Path

import symtrunc as st

PROBLEM = Path(__file__).parents[1] / "examples" / "midrange.toml"

# Uniform on (-a, b), midrange <= 0 against >= 1/2, range at most 4. It gives the same inf and NaN outcomes,
# but does not check its inputs or allow for rounding at the edges.
PLAIN = """
#include <math.h>

typedef struct { double n, m[2]; } plain_state;

void plain_log_lr(double n, const double *s, const double *m, double *log_lr)
{
    const double g0 = 0.0, g1 = 0.5, V = 4.0;
    const double range = m[0] + m[1], midrange = (m[1] - m[0]) / 2;
    const double excess[2] = {2 * (midrange - g0), 2 * (g1 - midrange)};
    (void)s;
    for (int i = 0; i < 2; i++) {
        if (range > V) log_lr[i] = NAN;
        else if (range + excess[i] > V) log_lr[i] = INFINITY;
        else if (range <= 0) log_lr[i] = NAN;
        else log_lr[i] = excess[i] > 0 ? n * log1p(excess[i] / range) : 0;
    }
}

void plain_init(plain_state *state) { *state = (plain_state){0, {-INFINITY, -INFINITY}}; }

void plain_update(plain_state *state, const double *x)
{
    state->n += 1;
    if (-*x > state->m[0]) state->m[0] = -*x;
    if (*x > state->m[1]) state->m[1] = *x;
}

void plain_state_log_lr(const plain_state *state, double *log_lr)
{
    plain_log_lr(state->n, 0, state->m, log_lr);
}
"""

DRIVER = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { POINTS = 1 << 20, SAMPLE = 32, ROUNDS = 25 };
static double m[POINTS][2], x[POINTS];

#define VERSION(name) \
    void name##_log_lr(double, const double *, const double *, double *); \
    void name##_init(void *), name##_update(void *, const double *); \
    void name##_state_log_lr(const void *, double *); \
    static double name##_points(void) { \
        double total = 0, pair[2]; \
        for (int i = 0; i < POINTS; i++) { \
            name##_log_lr(10, 0, m[i], pair); \
            total += pair[0] + pair[1]; \
        } \
        return total; \
    } \
    static double name##_stream(void) { \
        double total = 0, pair[2], state[16]; \
        for (int i = 0; i < POINTS; i++) { \
            if (i % SAMPLE == 0) name##_init(state); \
            name##_update(state, &x[i]); \
            name##_state_log_lr(state, pair); \
            if (i % SAMPLE) total += pair[0] + pair[1]; \
        } \
        return total; \
    }

VERSION(plain)
VERSION(exported)

static void compare(const char *task, double (*plain)(void), double (*exported)(void))
{
    double best[2] = {INFINITY, INFINITY}, total[2];
    for (int i = 0; i < 2 * ROUNDS; i++) {
        const clock_t start = clock();
        total[i % 2] = (i % 2 ? exported : plain)();
        best[i % 2] = fmin(best[i % 2], 1e9 * (clock() - start) / CLOCKS_PER_SEC / POINTS);
    }
    if (!(fabs(total[1] - total[0]) <= 1e-12 * total[0])) {
        fprintf(stderr, "%s: the versions disagree, %.17g and %.17g\n", task, total[0], total[1]);
        exit(1);
    }
    printf("%-26s %9.2f %12.2f %7.2f\n", task, best[0], best[1], best[1] / best[0]);
}

static double uniform(double low, double high) { return low + (high - low) * rand() / RAND_MAX; }

int main(void)
{
    for (int i = 0; i < POINTS; i++) {
        m[i][0] = uniform(0.1, 1.4);
        m[i][1] = uniform(0.1, 1.9);
        x[i] = uniform(-0.75, 1.25);
    }
    printf("%-26s %9s %12s %7s\n", "", "plain, ns", "exported, ns", "ratio");
    compare("log_lr from statistics", plain_points, exported_points);
    compare("update, then log_lr", plain_stream, exported_stream);
}
"""


def main() -> None:
    exported = st.derive(st.load(PROBLEM)).export("c", name="exported")
    sources = {"plain.c": PLAIN, "exported.c": exported, "driver.c": DRIVER}
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources.items():
            Path(folder, name).write_text(source)
        subprocess.run(["cc", "-std=c99", "-O2", *sources, "-o", "timing", "-lm"], cwd=folder, check=True)
        subprocess.run([Path(folder, "timing")], check=True)


if __name__ == "__main__":
    main()
