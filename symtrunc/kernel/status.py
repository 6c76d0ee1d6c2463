"""What a test can say about the sample so far."""

from enum import IntEnum
from math import inf

from symtrunc.kernel.routine import routine


class Status(IntEnum):
    CONTINUE = 0  # keep sampling
    H0 = 1  # stop and accept H0
    H1 = 2  # stop and accept H1
    NEITHER = 3  # the data rule out both hypotheses
    IMPOSSIBLE = 4  # no parameter in the prior's support allows the data
    INVALID = 5  # an observation is outside the sample space
    FAILED = 6  # a numerical method failed


_CONTINUE, _H0, _H1, _NEITHER = map(int, (Status.CONTINUE, Status.H0, Status.H1, Status.NEITHER))


@routine
def compare(log_lr0: float, log_lr1: float, threshold0: float, threshold1: float) -> int:
    """Of the hypotheses whose threshold is reached, reject the one with the larger log_lr; H1 on a tie."""
    if log_lr0 == inf and log_lr1 == inf:
        return _NEITHER
    if log_lr1 >= threshold1 and not (log_lr0 >= threshold0 and log_lr0 > log_lr1):
        return _H0
    return _H1 if log_lr0 >= threshold0 else _CONTINUE
