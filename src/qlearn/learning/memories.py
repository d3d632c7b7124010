"""Settings for learning again from past steps: what `replay=` takes."""

from dataclasses import KW_ONLY, dataclass

from qlearn import checks
from qlearn.checks import set_fields

MAX_UPDATES = 1_000_000


@dataclass(frozen=True)
class Replay:
    """`updates` steps after each real one, drawn from the latest `capacity`.

    With `direct=False` the real step is only stored.
    """

    updates: int
    _: KW_ONLY
    capacity: int = 100_000
    direct: bool = True

    def __post_init__(self) -> None:
        direct = checks.flag("direct", self.direct)
        set_fields(
            self,
            updates=checks.whole("replay", self.updates, 0 if direct else 1, MAX_UPDATES),
            capacity=checks.whole("capacity", self.capacity),
            direct=direct,
        )
        checks.fits_in_memory(f"A buffer of {self.capacity:,} steps", 24 * self.capacity)


@dataclass(frozen=True)
class Dyna:
    """Dyna-Q: `updates` steps after each real one, imagined from a model of the steps so far.

    With `explore`, the agent first uses that model to reach every pair that it has not tried.
    """

    updates: int
    _: KW_ONLY
    explore: bool = False

    def __post_init__(self) -> None:
        explore = checks.flag("explore", self.explore)
        updates = checks.whole("Dyna's updates", self.updates, int(explore), MAX_UPDATES)
        set_fields(self, updates=updates, explore=explore)


@dataclass(frozen=True)
class PrioritisedSweeping:
    """Up to `updates` expected updates after each real step, largest error first.

    Errors of `threshold` or less are left alone.
    """

    updates: int
    _: KW_ONLY
    threshold: float = 1e-9

    def __post_init__(self) -> None:
        set_fields(
            self,
            updates=checks.whole("The sweep's updates", self.updates, 1, MAX_UPDATES),
            threshold=checks.number("threshold", self.threshold, 0),
        )


Memory = Replay | Dyna | PrioritisedSweeping
