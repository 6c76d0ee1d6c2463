"""Schwarz (1968), "Asymptotic shapes for sequential testing of truncation parameters", from §2 to §7.

Run `python examples/paper.py [FOLDER]`. It prints each result, and saves three figures in the folder.
"""

import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import symtrunc as st

MIDRANGE = st.load(Path(__file__).with_name("midrange.toml"))
COIN = st.Problem(st.Family.named("bernoulli"), H0="p <= 1/4", H1="p >= 3/4")
END_POINT = st.Problem(st.Family.named("uniform-endpoint"), H0="theta <= 1", H1="theta >= 3/2")


def truncation_parameters():
    """§2. A normal law cut off at both ends, and the sufficient statistic"""
    family = st.Family("x", T={"theta1": "-x", "theta2": "x"}, Y={"eta1": "x", "eta2": "x**2"})
    print("The parameter space is", st.normaliser(family).domain)
    three_sigma = st.Family(
        "x",
        parameters="mu sigma",
        density="exp(-(x - mu)**2/(2*sigma**2))",
        support="mu - 3*sigma <= x <= mu + 3*sigma",
        parameter_space="sigma > 0",
    )
    print(
        "Cut at three deviations it is a subfamily, with θ =", [*three_sigma.T], "and η =", [*three_sigma.Y]
    )
    print("(n, s, m) of the tosses 1, 0, 1, 1 is", st.derive(COIN).lambdify().statistics([1, 0, 1, 1]))


def constant_risk_boundaries():
    """§3. The posterior risks, and Theorem 1: whatever the prior, R(r)/log(1/r) tends to one shape"""
    print(st.posterior_risk_formula(END_POINT, prior="1/theta"))
    print("For the tosses 1, 0, 1, 1 and a flat prior, (R0, R1) =", st.posterior_risk(COIN, [1, 0, 1, 1]))
    rule = st.derive(COIN).lambdify()
    priors = {"flat": st.Posterior(COIN), "p²": st.Posterior(COIN, prior="p**2")}
    print(st.approach(rule, priors, s=[[0.1, 0.3, 0.5, 0.7, 0.9]]))
    figure = Figure(layout="constrained")
    curves = st.approach(rule, priors, s=[np.linspace(0.02, 0.98, 25)])
    curves.plot(label="share of heads", ax=figure.subplots()).set_title("Theorem 1: p ≤ 1/4 against p ≥ 3/4")
    return figure


def testable_hypotheses():
    """§4. A test that errs less than half the time, and Lemmas 1 and 2"""
    verdict = st.testability(COIN)
    print(verdict)
    tosses = np.random.default_rng(0).binomial(1, 3 / 4, (200, verdict.d))
    errors = sum(verdict.decide(sample) != "H1" for sample in tosses)
    print(f"At p = 3/4 that test was wrong on {errors} of {len(tosses)} samples.")
    print(st.MajorityVote(verdict.d, verdict.error_bound, k=1000))
    print(st.fixed_sample(verdict.d, verdict.error_bound, c=1e-6))


def criteria():
    """§5. Criteria (a) to (d), and hypotheses that are not d-testable"""
    normal, uniform = st.Family.named("normal"), st.Family.named("uniform")
    problems = {
        "(a)": st.Problem(normal, "mu <= 0", "mu >= 1", "-1 <= mu <= 2 and 1 <= sigma <= 2"),
        "(b)": st.Problem(uniform, "b - a <= 1", "b - a >= 2", "-1 <= a <= 0 and 1/2 <= b <= 3"),
        "(c)": st.Problem(normal, "abs(mu) <= 1", "abs(mu) >= 2", "sigma <= 2"),
        "(d)": st.Problem(normal, "mu < 0", "mu > 1", "-1 < mu < 2 and 1 < sigma < 2"),
        "The t-test:": st.Problem(normal, "mu <= 0", "mu >= 1"),
    }
    for name, problem in problems.items():
        print(name, st.testability(problem))


def main_theorem():
    """§6. Theorem 2: the Bayes region lies between two constant-risk regions, so it has their limit"""
    figure = Figure((9, 7), layout="constrained")
    cases = ((COIN, 1, "share of heads"), (END_POINT, "exp(-theta)", "largest observation"))
    for row, (problem, prior, label) in zip(figure.subplots(2, 2, sharex="row"), cases, strict=True):
        posterior, rule = st.Posterior(problem, prior), st.derive(problem).lambdify()
        for ax, c in zip(row, (1e-2, 1e-5), strict=True):
            region = st.bayes_region(posterior, c, rule)
            print(region)
            stopped = max(stage.risks.min(axis=0)[stage.stops].max(initial=0) for stage in region.stages)
            print(f"It stops only within R(K·c·log(1/c)) for K = {stopped / (c * math.log(1 / c)):.3g}.")
            region.plot(label, ax, scaled=True).set_title(f"{problem.H0} against {problem.H1}, c = {c:g}")
    return figure


def example():
    """§7. The midrange of a uniform law"""
    print(st.testability(MIDRANGE))
    print("Without V:", st.testability(st.Problem(st.Family.named("uniform"), "a + b <= 0", "a + b >= 1")))
    shape = st.derive(MIDRANGE)
    print("log_lr_0 =", shape.log_lr[0])
    rule, c, t = shape.lambdify(), 1e-3, 2.0
    run = rule.run(np.random.default_rng(0).uniform(-0.4, 1.6, 100), c=c)
    print(f"On data with midrange 0.6, the test accepts {run.decision} after {run.n} observations.")

    values = {symbol.name: float(value) for symbol, value in MIDRANGE.constants.items()}
    g0, g1, V = values["g0"], values["g1"], values["V"]
    n, g = np.linspace(2, 40, 300), np.linspace(-1, 1.5, 300)[:, None]
    derived = np.max(rule.log_lr(n, (), (t / 2 - g, t / 2 + g)), axis=0) < math.log(1 / c)
    margin = np.minimum(V - t, (c ** (-1 / n) - 1) * t) / 2
    papers = (g1 - margin < g) & (g < g0 + margin)
    print(
        f"The derived region and the paper's differ at {(derived != papers).sum()} of {papers.size} points."
    )

    figure = Figure(layout="constrained")
    ax, open_ = figure.subplots(), g1 - margin <= g0 + margin
    ax.contourf(n, g[:, 0], derived, levels=[0.5, 1], colors="lightskyblue")
    ax.plot(n[open_], np.transpose([g1 - margin, g0 + margin])[open_], "k--")
    for words, x, y in (("go on", 7, 0.25), ("accept H1", 26, 1.0), ("accept H0", 26, -0.5)):
        ax.text(x, y, words, va="center")
    title = f"§7 at c = {c:g} and range {t:g}\nShaded: derived. Dashed: the paper's formula."
    ax.set(xlabel="n", ylabel="sample midrange", title=title)
    return figure


SECTIONS = {
    truncation_parameters: None,
    constant_risk_boundaries: "theorem-1.png",
    testable_hypotheses: None,
    criteria: None,
    main_theorem: "theorem-2.png",
    example: "section-7.png",
}

if __name__ == "__main__":
    folder = Path(*sys.argv[1:2])
    folder.mkdir(parents=True, exist_ok=True)
    for section, file_name in SECTIONS.items():
        print(f"\n{section.__doc__}\n")
        figure = section()
        if file_name:
            figure.savefig(folder / file_name)
