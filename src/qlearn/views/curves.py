"""Lines with bands: learning curves, and scores against a setting."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.views.plotting import axes, literal, name_lines, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PER_EPISODE = {"returns": "Return per episode", "lengths": "Steps per episode"}
NO_EPISODE = "No episode ended, so there is no curve. Set the problem's max_steps."

_MARKS_ON_A_LINE, _MOST_MARKED_POINTS = 8, 25
_MOST_NAMES_INSIDE = 6
_LOGARITHMIC_RATIO = 30


class Line(NamedTuple):
    name: str
    x: Any
    y: Floats
    low: Floats | None = None
    high: Floats | None = None


def require_curve(of: str) -> str:
    if of not in PER_EPISODE:
        raise QlearnError(f"Curves are of 'returns' or 'lengths', not {of!r}.")
    return of


def draw(given: "Axes | None", lines: Sequence[Line], x_label: str, y_label: str) -> "Axes":
    """An infinite or missing value leaves a gap. Lines already on the axes stay in the legend."""
    ax = axes(given)
    for line in lines:
        number, points = len(ax.lines), len(line.y)
        every = 1 if points <= _MOST_MARKED_POINTS else points // _MARKS_ON_A_LINE
        marked = np.arange(points) % every == every * (number % 4) // 4
        known = np.pad(np.isfinite(line.y), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]  # no segment would show it
        look = style(number)
        ax.plot(line.x, line.y, label=literal(line.name), markevery=marked | alone, **look)
        if line.low is not None and line.high is not None:
            ax.fill_between(line.x, line.low, line.high, color=look["color"], alpha=0.18, lw=0)
    ax.set(xlabel=literal(x_label), ylabel=literal(y_label))
    ax.grid(alpha=0.25)
    if len(ax.lines) > _MOST_NAMES_INSIDE:
        name_lines(ax, loc="upper left", bbox_to_anchor=(1, 1), fontsize="x-small")
    else:
        name_lines(ax, loc="best")
    return ax


def draw_levels(given: "Axes | None", lines: Sequence[Line], x_label: str, y_label: str) -> "Axes":
    """`x` holds the levels of a setting: numbers in any order, or anything else as categories."""
    levels = list(dict.fromkeys(level for line in lines for level in line.x))
    numeric = all(type(level) in (int, float) for level in levels)
    placed = []
    for name, x, *columns in lines:
        places = np.array(x if numeric else [levels.index(level) for level in x])
        order = places.argsort()
        placed.append(Line(name, places[order], *(np.asarray(column)[order] for column in columns)))
    ax = draw(given, placed, x_label, y_label)
    if not numeric:
        names = [literal("default" if level is None else level) for level in levels]
        ax.set_xticks(range(len(levels)), names, rotation=20, horizontalalignment="right")
    elif 0 < _LOGARITHMIC_RATIO * min(levels) <= max(levels):
        ax.set_xscale("log")
    return ax
