"""Text maps of grid worlds. docs/problems.md describes the format."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from qlearn import checks
from qlearn.errors import QlearnError

MAX_CELLS = 4_000_000
KINDS = "floor", "start", "wall", "goal", "cliff", "exit"
NAMINGS = "row-column", "x-y", "chess"
_SETTINGS = "gamma", "move", "slip", "wind", "max_steps", "names", "actions"


class Cell(NamedTuple):
    kind: str
    reward: float | None = None
    """Paid in place of the move's reward on entering; for an exit, on leaving."""


def _usual_legend() -> dict[str, Cell]:
    return {
        ".": Cell("floor"),
        "S": Cell("start"),
        "#": Cell("wall"),
        "G": Cell("goal"),
        "C": Cell("cliff", -100.0),
    }


@dataclass
class GridMap:
    rows: list[str] = field(default_factory=list)
    legend: dict[str, Cell] = field(default_factory=_usual_legend)
    gamma: float | None = None
    move: float = -1.0
    slip: float = 0.0
    wind: list[int] = field(default_factory=list)
    max_steps: int | None = None
    names: str = NAMINGS[0]
    actions: tuple[str, ...] = ("up", "right", "down", "left")


def parse(text: str, source: str) -> GridMap:
    grid, row_lines, given = GridMap(), [], set()
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.partition("//")[0].strip()
        try:
            if setting := re.fullmatch(r"(\S+?)\s*[=:]\s*(.*)", line):
                key = setting[1] if len(setting[1]) == 1 else setting[1].lower().replace("-", "_")
                if key in given:
                    raise QlearnError(f"{key} is set twice.")
                given.add(key)
                _apply(grid, key, setting[2].split())
            elif line:
                grid.rows.append("".join(line.split()))
                row_lines.append(number)
        except QlearnError as error:
            raise QlearnError(f"{source}, line {number}: {error}") from None
    _check_rows(grid, row_lines, source)
    return grid


def _number(word: str) -> float:
    try:
        value = float(word.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise QlearnError(f"{word!r} is not a number such as -1 or 0.25.")
    return value


def _apply(grid: GridMap, key: str, words: list[str]) -> None:
    if len(key) == 1:
        if not 1 <= len(words) <= 2 or words[0].lower() not in KINDS:
            raise QlearnError(f"Describe {key!r} as one of {', '.join(KINDS)}, then any reward.")
        kind = words[0].lower()
        usual = -100.0 if kind == "cliff" else None
        grid.legend[key] = Cell(kind, _number(words[1]) if words[1:] else usual)
    elif key not in _SETTINGS:
        hint = checks.suggestion(key, _SETTINGS) or f" The settings are {', '.join(_SETTINGS)}."
        raise QlearnError(f"There is no setting {key!r}.{hint}")
    elif key == "wind":
        grid.wind = [checks.whole("wind", _number(word), -100, 100) for word in words]
    elif key == "actions":
        if len(words) != 4 or len({*words, "exit"}) != 5:
            raise QlearnError("actions needs four different names: for up, right, down and left.")
        grid.actions = tuple(words)
    elif len(words) != 1:
        raise QlearnError(f"{key} needs one value. Start a comment with //.")
    elif key == "names":
        if words[0].lower() not in NAMINGS:
            raise QlearnError(f"names must be one of {', '.join(NAMINGS)}.")
        grid.names = words[0].lower()
    elif key == "max_steps":
        grid.max_steps = checks.whole(key, _number(words[0]))
    elif key == "move":
        grid.move = _number(words[0])
    else:
        setattr(grid, key, checks.number(key, _number(words[0]), 0, 1))


def _check_rows(grid: GridMap, row_lines: list[int], source: str) -> None:
    if not grid.rows:
        raise QlearnError(f"{source} has no map: draw rows of cells such as S..#..G.")
    width = len(grid.rows[0])
    for number, row in zip(row_lines, grid.rows, strict=True):
        if unknown := set(row) - set(grid.legend):
            symbol = min(unknown, key=row.index)
            raise QlearnError(
                f"{source}, line {number}, cell {row.index(symbol) + 1}: {symbol!r} has no "
                "meaning. "
                f"Use {' '.join(grid.legend)}, or add a line such as {f'{symbol} = goal 10'!r}."
            )
        if len(row) != width:
            raise QlearnError(
                f"{source}, line {number}: this row has {len(row)} cells, and the first has "
                f"{width}."
            )
    if (cells := width * len(grid.rows)) > MAX_CELLS:
        raise QlearnError(f"{source} has {cells:,} cells; the limit is {MAX_CELLS:,}.")
    if grid.wind and len(grid.wind) != width:
        raise QlearnError(f"{source}: wind has {len(grid.wind)} values for {width} columns.")
    if grid.names == "chess" and width > 26:
        raise QlearnError(
            f"{source}: chess names only reach to 26 columns, and the map has {width}."
        )
