"""The errors that a user's input can cause."""


class SymtruncError(Exception):
    """Parent of every error that a user's input can cause."""


class DeclarationError(SymtruncError):
    """A family, a problem or a problem file is malformed."""


class NotInClassError(DeclarationError):
    """A density is not an exponential truncation family."""


class HypothesisError(DeclarationError):
    """A hypothesis is empty, or the two overlap."""


class LimitError(SymtruncError):
    """An input is past a stated limit of size or nesting."""


class DataError(SymtruncError):
    """Observations are malformed, or impossible under the whole of the prior's support."""


class ArgumentError(SymtruncError, ValueError):
    """An argument of a call is outside what the call accepts."""


class UnavailableError(SymtruncError):
    """The result that was asked for does not exist for this problem."""


class ConvergenceError(SymtruncError):
    """A numerical method did not reach its tolerance."""


class ObservationError(DataError):
    """One observation is at fault. `observation` is its position, counted from 1."""

    def __init__(self, observation: int, value: str, complaint: str) -> None:
        super().__init__(observation, value, complaint)
        self.observation, self.value, self.complaint = observation, value, complaint

    def __str__(self) -> str:
        return f"Observation {self.observation} ({self.value:.80}) {self.complaint}"
