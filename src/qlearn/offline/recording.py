"""`record`: a log of decisions from any problem and policy, in the form that `fit` reads."""

import itertools
from pathlib import Path
from typing import Any

import polars as pl

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike, check_destination, replacing
from qlearn.files.spreadsheet import write_csv
from qlearn.planning.deciders import Decider, as_decider, chooser
from qlearn.problems.labels import flattened, part_names, plain
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.steppers import Step, walk
from qlearn.views.progress import ProgressBar

MAX_CELLS = 50_000_000
_LONGEST_EPISODE = 1_000_000
_OWN_COLUMNS = "episode", "action", "reward", "terminated", "truncated", "time", "done"


def record(
    problem: Problem,
    policy: Decider | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    epsilon: float = 0.0,
    seed: int = 0,
    out: PathLike | None = None,
) -> pl.DataFrame:
    """Play until `steps` or `episodes`, whichever comes first, with a row for each step.

    With no policy, and otherwise with chance `epsilon`, the action is a random legal one. `out`
    also writes the log to a .csv or .parquet file.
    """
    if require_problem(problem).takes_turns:
        raise QlearnError("A log is of one player's decisions: record game.against(opponent).")
    steps, episodes = (
        checks.optional_whole("steps", steps),
        checks.optional_whole("episodes", episodes),
    )
    if steps is None and episodes is None:
        raise QlearnError("Say how much to record, as steps or episodes.")
    if out is not None:
        check_destination(out)
        if Path(out).suffix.lower() not in (".csv", ".parquet"):
            raise QlearnError(f"{out}: a log is written as .csv or .parquet.")
    decider = None if policy is None else as_decider(policy, "policy", problem)
    choose = chooser(decider, problem, checks.number("epsilon", epsilon, 0, 1), checks.seed(seed))
    frame = _as_frame(problem, _taken(walk(problem, choose, seed), steps, episodes))
    if out is not None:
        with replacing(out) as file:
            if Path(out).suffix.lower() == ".csv":
                write_csv(file, frame.columns, frame.iter_rows())
            else:
                frame.write_parquet(file)
    return frame


def _taken(stream: Any, steps: int | None, episodes: int | None) -> list[Step]:
    first = next(stream)
    most = MAX_CELLS // (2 * len(flattened(first.state)) + 5)
    too_many = QlearnError(
        f"A log of this problem holds at most {most:,} rows ({MAX_CELLS:,} cells)."
    )
    if episodes is None and (steps or 0) > most:
        raise too_many
    taken, began = [], 0
    with ProgressBar("Recording") as bar:
        for step in itertools.islice(itertools.chain([first], stream), steps):
            taken.append(step)
            if step.terminated or step.truncated:
                began = len(taken)
                if step.episode + 1 == episodes:
                    break
            if len(taken) % 4096 == 0:
                bar.update(
                    len(taken) / steps if steps else step.episode / (episodes or 1),
                    f"{len(taken):,} steps",
                )
                if len(taken) > most:
                    raise too_many
                if steps is None and len(taken) - began > _LONGEST_EPISODE:
                    raise QlearnError(
                        "An episode would not end. Give steps, or set max_steps on the problem."
                    )
    taken[-1] = taken[-1]._replace(truncated=not taken[-1].terminated)
    return taken


def _column(name: str, cells: Any) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds <= {int, float, bool}:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(name, cells, pl.Float64 if kinds == {int, float} else None, strict=False)


def _as_frame(problem: Problem, taken: list[Step]) -> pl.DataFrame:
    episode, states, _, action, reward, following, terminated, truncated = zip(*taken, strict=True)
    names = part_names(states[0], problem.state_columns)
    if set(names) & set(_OWN_COLUMNS):
        names = tuple(f"state_{name}" for name in names)
    before, after = [flattened(x) for x in states], [flattened(x) for x in following]
    gap = (None,) * len(names)
    # A state after the end may be anything, as nothing reads it.
    after = [gap if over else parts for parts, over in zip(after, terminated, strict=True)]
    if any(len(parts) != len(names) for parts in before + after):
        names, before = ("state",), [(str(plain(x)),) for x in states]
        after = [
            (None if over else str(plain(x)),)
            for x, over in zip(following, terminated, strict=True)
        ]
    labels = [plain(label) for label in problem.actions]
    columns = {"episode": episode, **dict(zip(names, zip(*before, strict=True), strict=True))}
    columns |= {"action": tuple(labels[number] for number in action), "reward": reward}
    columns |= zip((f"next_{name}" for name in names), zip(*after, strict=True), strict=True)
    columns |= {
        "terminated": tuple(map(bool, terminated)),
        "truncated": tuple(map(bool, truncated)),
    }
    return pl.DataFrame([_column(name, cells) for name, cells in columns.items()])
