"""Refusing options that would make a built-in model too large, before the search begins."""

from qlearn.errors import QlearnError
from qlearn.problems.mdp import MAX_OUTCOMES


def require_searchable(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise QlearnError(
            f"With these options the model has at least {outcomes:,} outcomes. The limit is "
            f"{MAX_OUTCOMES:,}."
        )
