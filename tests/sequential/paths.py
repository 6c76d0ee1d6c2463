"""Rules that keep to one of their two float64 paths."""

from contextlib import contextmanager
from unittest.mock import patch

from symtrunc.sequential.switch import Switch


@contextmanager
def forced(compiled):
    """Run everything in machine code, or nothing, whatever the size of the input."""
    with patch.object(Switch, "is_due", lambda self, points, certain=None: compiled and points > 0):
        yield
