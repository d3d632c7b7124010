"""Step sizes and exploration rates that change as learning goes on."""

import functools
from dataclasses import KW_ONLY, dataclass

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine import schedule
from qlearn.errors import QlearnError


@dataclass(frozen=True, repr=False)
class Decay:
    """From `start` to `end` over so many `steps` or `episodes`, then level.

    `shape` is "linear", or "exponential" for a constant ratio.
    """

    start: float
    end: float
    _: KW_ONLY
    steps: int | None = None
    episodes: int | None = None
    shape: str = "linear"

    def __post_init__(self) -> None:
        if self.shape not in ("linear", "exponential"):
            raise QlearnError(f"A Decay's shape is 'linear' or 'exponential', not {self.shape!r}.")
        if (self.steps is None) == (self.episodes is None):
            raise QlearnError("A Decay needs its length, as either steps or episodes.")
        positive = self.shape == "exponential"
        set_fields(
            self,
            start=checks.number(f"A {self.shape} Decay's start", self.start, 0, above=positive),
            end=checks.number(f"A {self.shape} Decay's end", self.end, 0, above=positive),
            steps=checks.optional_whole("A Decay's steps", self.steps),
            episodes=checks.optional_whole("A Decay's episodes", self.episodes),
        )

    def tabulated(self) -> schedule.Schedule:
        start, end, length = self.start, self.end, self.steps or self.episodes or 1
        clock = schedule.BY_STEP if self.steps else schedule.BY_EPISODE
        if self.shape == "linear":
            return schedule.tabulate(
                lambda n: start + (end - start) * (n / length), clock, length, end
            )
        return schedule.tabulate(
            lambda n: start * (end / start) ** (n / length), clock, length, end
        )

    def __repr__(self) -> str:
        length = f"steps={self.steps}" if self.steps else f"episodes={self.episodes}"
        shape = "" if self.shape == "linear" else f", shape={self.shape!r}"
        return f"Decay({self.start:g}, {self.end:g}, {length}{shape})"


@dataclass(frozen=True, repr=False)
class PerVisit:
    """1 / n**power at the n-th visit: to the pair for a step size, to the state for exploration.

    `scale` stretches it, to start · (scale / (scale + n − 1))**power.
    """

    power: float
    _: KW_ONLY
    scale: float = 1.0
    start: float = 1.0

    def __post_init__(self) -> None:
        set_fields(
            self,
            power=checks.number("PerVisit's power", self.power, 0, 10),
            scale=checks.number("PerVisit's scale", self.scale, 0, above=True),
            start=checks.number("PerVisit's start", self.start, 0, above=True),
        )

    @property
    def end(self) -> float:
        return 0.0 if self.power > 0 else self.start

    def tabulated(self) -> schedule.Schedule:
        return schedule.tabulate(
            lambda earlier: self.start * (self.scale / (self.scale + earlier)) ** self.power,
            schedule.BY_VISIT,
        )

    def __repr__(self) -> str:
        others = {"scale": self.scale, "start": self.start}
        given = "".join(f", {name}={value:g}" for name, value in others.items() if value != 1)
        return f"PerVisit({self.power:g}{given})"


Setting = float | Decay | PerVisit


def checked(name: str, setting: object, high: float, *, positive: bool) -> Setting | None:
    if isinstance(setting, Decay | PerVisit):
        checks.number(f"{name}'s start", setting.start, 0, high, above=positive)
        checks.number(f"{name}'s end", setting.end, 0, high)
        return setting
    return None if setting is None else checks.number(name, setting, 0, high, above=positive)


@functools.lru_cache(maxsize=64)
def for_engine(setting: Setting) -> schedule.Schedule:
    return (
        setting.tabulated() if isinstance(setting, Decay | PerVisit) else schedule.constant(setting)
    )
