"""The package's exceptions and warnings."""


class QlearnError(ValueError):
    """Bad input, or a request that has no answer. The message names the cause."""


class UnknownStateError(QlearnError):
    """A policy was asked about a state that it knows nothing of."""


class DivergenceError(QlearnError):
    """Values are infinite or undefined, or grew without bound while learning."""


class QlearnWarning(UserWarning):
    """Something the user should know about a result that is still valid."""
