"""Figures that go straight to a file, with no window and no display."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, check_destination, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def check_figure_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise QlearnError(f"Cannot write {path}: a figure is saved as .png, .svg or .pdf.")
    check_destination(path)


@contextlib.contextmanager
def drawing(path: PathLike) -> Iterator["Axes"]:
    """Axes to draw on, which are saved if the block finishes."""
    from matplotlib.figure import Figure

    check_figure_path(path)
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    yield figure.subplots()
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), bbox_inches="tight")
