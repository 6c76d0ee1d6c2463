"""Rules that keep to one of their two float64 paths."""

import math
from contextlib import contextmanager
from unittest.mock import patch

from symtrunc.sequential.switch import Switch


@contextmanager
def forced(compiled):
    """Run all that can be compiled in machine code, or nothing, whatever the size of the input."""

    def is_due(switch, points, certain=None):
        return compiled and points > 0 and switch.allowance < math.inf

    with patch.object(Switch, "is_due", is_due):
        yield
