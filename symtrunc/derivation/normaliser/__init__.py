"""The log normaliser b, and the exact set of parameters on which it is finite."""

from symtrunc.derivation.normaliser.family import Normaliser, normaliser
from symtrunc.derivation.normaliser.named import closed_form, has_closed_form
from symtrunc.derivation.normaliser.total import log_total

__all__ = ["Normaliser", "closed_form", "has_closed_form", "log_total", "normaliser"]
