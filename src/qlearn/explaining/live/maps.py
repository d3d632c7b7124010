"""A grid map that a person edits."""

import functools
from pathlib import Path

from qlearn import catalog
from qlearn.errors import QlearnError
from qlearn.explaining.live.experiment import MAX_SIDE, Grid
from qlearn.files.decoding import read_text
from qlearn.problems.grid_maps import GridMap, parse
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem


def editable_map(source: str, problem: Problem) -> GridMap | None:
    """The map that a problem was loaded from, if there is one and it is small enough."""
    if not isinstance(problem, MDP) or problem.layout is None:
        return None
    if max(problem.layout.acting_states.shape) > MAX_SIDE:
        return None
    if source in catalog.BUILT_IN:
        maker = catalog.maker(source)
        return parse(maker.args[0], source) if isinstance(maker, functools.partial) else None
    return parse(read_text(source), source) if Path(source).is_file() else None


def map_text(original: GridMap, edited: Grid, gamma: float, max_steps: int | None) -> str:
    """The edited cells under the original's legend, names and wind."""
    if unknown := set("".join(edited.rows)) - set(original.legend):
        raise QlearnError(f"The grid has no kind of cell {min(unknown)!r}.")
    usual, width = GridMap(), len(edited.rows[0])
    settings = {"gamma": gamma, "move": edited.move, "slip": edited.slip, "max_steps": max_steps}
    settings |= {name: getattr(original, name) for name in ("names", "actions")}
    settings["wind"] = original.wind and (original.wind + [0] * width)[:width]  # type: ignore[assignment]
    lines = [f"{name} = {_words(x)}" for name, x in settings.items() if x != getattr(usual, name)]
    lines += [
        f"{symbol} = {_words(cell)}"
        for symbol, cell in original.legend.items()
        if cell != usual.legend.get(symbol)
    ]
    return "\n".join([*lines, *edited.rows, ""])


def _words(setting: object) -> str:
    parts = setting if isinstance(setting, list | tuple) else [setting]
    return " ".join(str(part) for part in parts if part is not None)
