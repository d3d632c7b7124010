"""Features that vary smoothly with the state."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine.blocks.smooth import FourierBlock, PolynomialBlock, RadialBlock
from qlearn.errors import QlearnError
from qlearn.features.kinds import Framed, counts
from qlearn.features.space import Space
from qlearn.problems.labels import plain


class _Dense(Framed):
    def width(self, space: Space) -> int:
        return self.size(space)


@dataclass(frozen=True, repr=False)
class Fourier(_Dense):
    """cos(π c·x), with x scaled to [0, 1], for every c of whole numbers up to `order`."""

    order: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        set_fields(self, order=checks.whole("order", self.order, 0))

    def size(self, space: Space) -> int:
        return int((self.order + 1) ** len(self.places(space)))

    def block(self, space: Space) -> FourierBlock:
        return FourierBlock(self.frame(space), self.order, np.zeros(self.size(space)))

    def name(self, space: Space, feature: int) -> str:
        labels = self.labels(space)
        multiples = np.unravel_index(feature, [self.order + 1] * len(labels), order="F")
        terms = [f"{c} {x}".removeprefix("1 ") for c, x in zip(multiples, labels, strict=True) if c]
        return f"cos π({' + '.join(terms)})" if terms else "constant"


@dataclass(frozen=True, repr=False)
class Polynomial(_Dense):
    """Every product of up to `degree` of the state's numbers, each scaled to [−1, 1]."""

    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        set_fields(self, degree=checks.whole("degree", self.degree, 0, 100))

    def size(self, space: Space) -> int:
        return math.comb(len(self.places(space)) + self.degree, self.degree)

    def _terms(self, space: Space) -> list[tuple[int, ...]]:
        axes, degrees = range(len(self.places(space))), range(self.degree + 1)
        return [x for n in degrees for x in itertools.combinations_with_replacement(axes, n)]

    def block(self, space: Space) -> PolynomialBlock:
        places = {term: place for place, term in enumerate(self._terms(space))}
        earlier = np.array([places[term[:-1]] for term in places])
        factors = np.array([term[-1] if term else 0 for term in places])
        return PolynomialBlock(self.frame(space), earlier, factors)

    def name(self, space: Space, feature: int) -> str:
        labels, powers = self.labels(space), collections.Counter(self._terms(space)[feature])
        return " × ".join(labels[x] + f"^{n}" * (n > 1) for x, n in powers.items()) or "constant"


@dataclass(frozen=True, repr=False)
class RadialBasis(_Dense):
    """A constant, and a Gaussian around each centre.

    `centres` is how many lie across each number's range, or a list of points. `sigma` is their
    standard deviation in the state's own units, one for all or one for each number. By default it
    follows from their spacing.
    """

    centres: int | Sequence[int] | Sequence[Sequence[float]] = 5
    sigma: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        centres, sigma = plain(self.centres), plain(self.sigma)
        if isinstance(centres, tuple) and any(isinstance(x, tuple) for x in centres):
            if len({len(x) if isinstance(x, tuple) else 0 for x in centres}) > 1:
                raise QlearnError("The centres must all have the same length.")
            centres = tuple(tuple(checks.number("A centre", x) for x in point) for point in centres)
        else:
            centres = counts("centres", centres)
        for one in () if sigma is None else np.ravel(sigma).tolist():
            checks.number("sigma", one, 0, above=True)
        set_fields(self, centres=centres, sigma=sigma)

    @property
    def _listed(self) -> bool:
        return np.ndim(self.centres) == 2

    def size(self, space: Space) -> int:
        if self._listed:
            return 1 + len(np.asarray(self.centres))
        return 1 + int(math.prod(self.for_each_axis(space, "centres", self.centres)))

    def block(self, space: Space) -> RadialBlock:
        frame = self.frame(space)
        across: list[Any]
        if self._listed:
            frame.axes["open"] = False  # the centres and sigma are in the state's own units
            centres = np.array([self.for_each_axis(space, "A centre", x) for x in self.centres])  # type: ignore[union-attr]
            centres = (centres - frame.axes["low"]) * frame.axes["per_unit"]
            across = [len(centres) ** (1 / len(frame.axes))] * len(frame.axes)
        else:
            across = self.for_each_axis(space, "centres", self.centres)
            steps = (np.linspace(0, 1, count) if count > 1 else [0.5] for count in across)
            centres = np.array(list(itertools.product(*steps)))
        widths = 0.6 / np.maximum(np.array(across, float) - 1, 1)
        if self.sigma is not None:
            widths = self.for_each_axis(space, "sigma", self.sigma) * frame.axes["per_unit"]
        return RadialBlock(frame, centres, widths, np.zeros(len(widths)))

    def name(self, space: Space, feature: int) -> str:
        return f"centre {feature}" if feature else "constant"
