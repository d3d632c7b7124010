"""Figures that go straight to a file, with no window and no display."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, check_destination, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def check_figure_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise QlearnError(f"Cannot write {path}: a figure is saved as .png, .svg or .pdf.")
    check_destination(path)


def blank_axes() -> "Axes":
    from matplotlib.figure import Figure

    return Figure(figsize=(7, 4.2), layout="constrained").subplots()


def save_figure(ax: "Axes", path: PathLike) -> None:
    check_figure_path(path)
    figure: Any = ax.figure
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), bbox_inches="tight")
