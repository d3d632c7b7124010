"""What all plots share. Matplotlib is imported when the first one is drawn."""

from typing import TYPE_CHECKING, Any

from qlearn.errors import QlearnError
from qlearn.views import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours. The lengths of the three lists differ, so combinations seldom recur.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"
_DASHES = "-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))
_MARKERS = "os^Dv*PX"


def axes(given: "Axes | None") -> "Axes":
    from matplotlib.axes import Axes

    if given is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(given, Axes):
        raise QlearnError(f"ax must be one Matplotlib Axes, not {type(given).__name__}.")
    return given


def literal(label: object) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return text.label(label).replace("$", r"\$")


def style(number: int) -> dict[str, Any]:
    """Lines differ in dashes and markers too, so that they can be told apart without colour."""
    choices = {"color": _COLOURS, "linestyle": _DASHES, "marker": _MARKERS}
    chosen = {name: options[number % len(options)] for name, options in choices.items()}
    return {"markersize": 5, "linewidth": 1.5, **chosen}


def name_lines(ax: "Axes", **place: Any) -> None:
    """Left to itself, Matplotlib would pass over a name that begins with an underscore."""
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    ax.legend(named, [str(line.get_label()) for line in named], handlelength=3.5, **place)
