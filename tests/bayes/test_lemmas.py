import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as some

from symtrunc.bayes.lemmas import MajorityVote, fixed_sample
from symtrunc.errors import ArgumentError

ALPHAS = some.floats(0.01, 0.499)


@given(ALPHAS, some.integers(1, 30))
def test_the_error_is_the_papers_sum_and_below_its_bound(alpha, k):
    a, vote = Fraction(alpha), MajorityVote(3, alpha, k)
    exact = sum(math.comb(2 * k - 1, j) * a**j * (1 - a) ** (2 * k - 1 - j) for j in range(k, 2 * k))
    assert vote.error == pytest.approx(float(exact), rel=1e-11, abs=0)
    assert vote.bound == pytest.approx(
        float(2 ** (2 * k - 1) * k * a**k * (1 - a) ** (k - 1)), rel=1e-11, abs=0
    )
    assert vote.error < vote.bound


def test_the_vote_is_taken_batch_by_batch():
    def test(batch):
        return "H1" if sum(batch) > 0 else "H0"

    assert MajorityVote(2, 0.3, 2).decide(test, [1, 1, -9, -9, 2, -1, -9, -9]) == "H1"
    assert MajorityVote(2, 0.3, 2).decide(test, [9, 9, -1, 0, 1, -2]) == "H0"


@given(some.integers(1, 50), ALPHAS, some.floats(1e-12, 0.5), some.floats(0.1, 10))
def test_the_fixed_sample_keeps_to_its_bound(d, alpha, c, loss):
    plan = fixed_sample(d, alpha, c, loss)
    assert abs(plan.N - math.log(c) / math.log(plan.B)) <= d * 1.001
    assert plan.vote.error <= plan.A * plan.B**plan.N
    assert loss * plan.vote.error + c * plan.vote.size <= plan.risk_bound


def test_a_test_that_never_errs_needs_no_long_vote():
    assert MajorityVote(3, 0, 1).error == 0
    assert fixed_sample(3, 0, 1e-6).risk_bound < 1e-4


def test_the_results_show_their_numbers():
    assert repr(MajorityVote(2, 0.25, 2)).split()[-4:] == ["6", "0.25", "0.15625", "0.75"]
    plan = fixed_sample(5, 0.25, 1e-3)
    assert f"<td>{plan.N}</td>" in plan._repr_html_()


def test_the_risk_is_of_order_c_log_c():
    plan = fixed_sample(5, 0.25, 1e-200)
    assert pytest.approx(0.75 ** (1 / 10)) == plan.B
    assert pytest.approx(10 / math.log(4 / 3), rel=1e-3) == plan.K


@pytest.mark.parametrize("arguments", [(None, 0.3, 0.1), (2, 0.5, 0.1), (2, 0.3, 1), (2, 0.3, 0.1, -1)])
def test_refusals(arguments):
    with pytest.raises(ArgumentError):
        fixed_sample(*arguments)
