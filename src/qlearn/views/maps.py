"""Numbers and choices by state: on a grid's map, on the plane of two-part states, or in a row."""

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.views import text
from qlearn.views.grid import Layout
from qlearn.views.plotting import axes, literal, name_lines, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIRECTIONS = {"↑": (0, -1), "→": (1, 0), "↓": (0, 1), "←": (-1, 0)}
_MOST_WRITTEN_COLUMNS, _MOST_LETTERED_COLUMNS = 14, 40
_MOST_NAMED_TICKS, _MOST_CELLS = 14, 4_000_000
_SHADES = "cividis"  # grows steadily lighter, so it reads in grey too


class Plane(NamedTuple):
    """`states` has each cell's state, or −1. The names and ticks are for x, then y."""

    states: Ints
    names: Sequence[str]
    ticks: tuple[Sequence[Any], Sequence[Any]]
    layout: Layout | None = None


def plane_of(states: Sequence[Any], names: Sequence[str], layout: Layout | None) -> Plane | None:
    """None unless the states are a grid's cells, or pairs."""
    if layout is not None:
        return _grid_plane(states, names, layout)
    if not all(isinstance(state, tuple) and len(state) == 2 for state in states):
        return None
    ticks = tuple(_in_order({state[part]: None for state in states}) for part in range(2))
    if len(ticks[0]) * len(ticks[1]) > _MOST_CELLS:
        return None
    column, row = ({tick: place for place, tick in enumerate(part)} for part in ticks)
    cells = np.full((len(row), len(column)), -1)
    for number, (x, y) in enumerate(states):
        cells[row[y], column[x]] = number
    return Plane(cells[::-1], names, (ticks[0], ticks[1][::-1]))


def _in_order(values: dict[Any, None]) -> list[Any]:
    return sorted(values) if all(isinstance(x, numbers.Real) for x in values) else list(values)


def _grid_plane(states: Sequence[Any], names: Sequence[str], layout: Layout) -> Plane:
    """A grid's states are named for their cells: by number, (row, column), (x, y) or as A1."""
    rows, columns = layout.acting_states.shape
    across, down, upward = range(columns), range(rows), range(rows, 0, -1)
    ticks: tuple[Sequence[Any], Sequence[Any]] = across, down
    if isinstance(states[0], str):
        ticks = [chr(ord("A") + column) for column in across], upward
        places = [(rows - int(state[1:]), ord(state[0]) - ord("A")) for state in states]
    elif tuple(names) == ("x", "y"):
        ticks, places = (range(1, columns + 1), upward), [(rows - y, x - 1) for x, y in states]
    else:
        places = [x if isinstance(x, tuple) else divmod(x, columns) for x in states]
    cells = np.full((rows, columns), -1)
    cells[*np.array(places).T] = np.arange(len(states))
    return Plane(cells, names if tuple(names) == ("x", "y") else ("column", "row"), ticks, layout)


def _name_ticks(axis: Any, labels: Sequence[Any]) -> None:
    places = range(0, len(labels), -(-len(labels) // _MOST_NAMED_TICKS))
    names = [literal(text.figure(x, 3) if isinstance(x := labels[n], float) else x) for n in places]
    axis.set_ticks(places, names)
    if axis.axis_name == "x" and sum(map(len, names)) > 50:
        axis.set_tick_params(labelrotation=90)


def _board(given: "Axes | None", plane: Plane, blank: Any = True) -> "Axes":
    """The axes and, for a grid, its lines and the letters of its `blank` cells."""
    ax, (rows, columns) = axes(given), plane.states.shape
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    ax.set(xlabel=literal(plane.names[0]), ylabel=literal(plane.names[1]))
    _name_ticks(ax.xaxis, plane.ticks[0])
    _name_ticks(ax.yaxis, plane.ticks[1])
    if plane.layout is None:
        return ax
    passive = plane.layout.acting_states < 0
    shades = np.where(passive, 0.85, 1.0)
    ax.imshow(shades, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    if columns <= _MOST_LETTERED_COLUMNS and rows <= _MOST_LETTERED_COLUMNS:
        ax.hlines(np.arange(rows) - 0.5, -0.5, columns - 0.5, "0.6", linewidth=0.5)
        ax.vlines(np.arange(columns) - 0.5, -0.5, rows - 0.5, "0.6", linewidth=0.5)
        for row, column in np.argwhere(passive & blank).tolist():
            _write(ax, column, row, plane.layout.symbols[row][column], weight="bold")
    return ax


def _write(ax: "Axes", x: float, y: float, words: str, **look: Any) -> None:
    ax.text(x, y, literal(words), ha="center", va="center", **look)


def _shade(ax: "Axes", plane: Plane, by_state: Floats, **scale: Any) -> tuple[Any, Any]:
    cells = np.ma.masked_invalid(np.where(plane.states < 0, np.nan, by_state[plane.states]))
    aspect = "auto" if plane.layout is None else "equal"
    return cells, ax.imshow(cells, aspect=aspect, interpolation="nearest", **scale)  # type: ignore[arg-type]


def _colour_bar(ax: "Axes", image: Any, title: str) -> Any:
    return ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=title)


def draw_numbers(
    given: "Axes | None", plane: Plane, by_state: Floats, title: str, *, logarithmic: bool = False
) -> "Axes":
    """NaN leaves a state blank."""
    ax = _board(given, plane, (plane.states < 0) | np.isnan(by_state[plane.states]))
    norm = "log" if logarithmic and np.isfinite(by_state).any() else None
    cells, image = _shade(ax, plane, by_state, cmap=_SHADES, norm=norm)
    bar = _colour_bar(ax, image, title)
    if norm:
        from matplotlib.ticker import LogLocator

        steps = (1, 2, 5) if cells.max() < 1000 * cells.min() else (1,)
        bar.ax.yaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:,.0f}")
        bar.minorticks_off()
    if max(cells.shape) <= _MOST_WRITTEN_COLUMNS:
        size = 9 if cells.shape[1] <= 8 else 7
        for row, column in np.argwhere(~np.ma.getmaskarray(cells)).tolist():
            value = float(cells[row, column])
            ink = "black" if image.norm(value) > 0.5 else "white"
            words = (
                f"{value:.1e}".replace("e+0", "e") if abs(value) >= 1e5 else text.figure(value, 3)
            )
            _write(ax, column, row, words, color=ink, fontsize=size)
    return ax


def draw_choices(
    given: "Axes | None", plane: Plane, choices: Ints, actions: Sequence[Any]
) -> "Axes":
    """Arrows on a grid, where `?` marks a negative choice; elsewhere a shade for each action."""
    from matplotlib import colormaps

    ax = _board(given, plane)
    if plane.layout is None:
        shades, known = (
            colormaps[_SHADES].resampled(len(actions)),
            np.where(choices < 0, np.nan, choices),
        )
        _, image = _shade(ax, plane, known, cmap=shades, vmin=-0.5, vmax=len(actions) - 0.5)
        _name_ticks(_colour_bar(ax, image, "Action").ax.yaxis, actions)
        return ax
    rows, columns = np.nonzero(plane.layout.acting_states >= 0)
    chosen = choices[plane.states[rows, columns]]
    if max(plane.states.shape) <= _MOST_LETTERED_COLUMNS:
        for row, column in zip(
            rows[chosen < 0].tolist(), columns[chosen < 0].tolist(), strict=True
        ):
            _write(ax, column, row, "?")
    moves, known = np.array([_DIRECTIONS[arrow] for arrow in plane.layout.arrows]), chosen >= 0
    in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "units": "xy", "width": 0.05}
    ax.quiver(
        columns[known], rows[known], *moves[chosen[known]].T, scale=1.6, pivot="mid", **in_cells
    )
    return ax


def draw_route(given: "Axes | None", plane: Plane, states: Sequence[int], label: str) -> "Axes":
    """Several routes may share the axes."""
    drawn = given is not None and len(axes(given).images) > 0
    ax = axes(given) if drawn else _board(given, plane)
    number = len(ax.lines)
    in_order = np.argsort(plane.states, axis=None)[np.count_nonzero(plane.states < 0) :]
    cells = np.array(np.unravel_index(in_order[states], plane.states.shape))
    rows, columns = cells + 0.08 * (number % 4)  # side by side where they agree
    ax.plot(columns, rows, label=literal(label), markevery=slice(-1), **style(number))
    if not drawn:
        _write(ax, columns[0] - 0.28, rows[0] + 0.28, "S", weight="bold")
    name_lines(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    return ax


def draw_in_a_row(
    given: "Axes | None",
    states: Sequence[Any],
    heights: Floats,
    names: tuple[str, str],
    levels: Sequence[Any] | None = None,
) -> "Axes":
    """A dot for each state. With `levels`, heights are their places in it."""
    ax, numeric = axes(given), all(isinstance(state, numbers.Real) for state in states)
    size = 5 if len(states) <= 200 else 2
    ax.plot(list(states) if numeric else range(len(states)), heights, "o", markersize=size)
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    ax.grid(alpha=0.25)
    if not numeric:
        _name_ticks(ax.xaxis, states)
    if levels is not None:
        _name_ticks(ax.yaxis, levels)
    return ax
