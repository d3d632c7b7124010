"""`record`: a log of decisions from any problem and policy, in the form that `fit` reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from qlearn import checks
from qlearn.engine.arrays import Records
from qlearn.engine.grouping import compact
from qlearn.engine.randomness import AGENT, EVALUATION, WORLD, stream
from qlearn.engine.recorder import ROW, TALLY, Recorder
from qlearn.engine.rollouts import Course
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike
from qlearn.files.outputs import check_table_path, write_table
from qlearn.learning.workspace import NEVER
from qlearn.planning.deciders import Decider, as_decider, warn_of_guess
from qlearn.planning.players import CHUNK, LabelPlayer, blank_episodes
from qlearn.problems.given_policies import GivenPolicy
from qlearn.problems.labels import Label, flattened, part_names, plain
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.state_index import StateIndex
from qlearn.usercode.restarts import restartable
from qlearn.views.progress import ProgressBar

MAX_CELLS = 50_000_000
_LONGEST_EPISODE = 1_000_000
_OWN_COLUMNS = "episode", "action", "reward", "terminated", "truncated", "time", "done"


@restartable
def record(
    problem: Problem,
    policy: GivenPolicy | None = None,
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
    steps = checks.optional_whole("steps", steps)
    episodes = checks.optional_whole("episodes", episodes)
    epsilon, seed = checks.number("epsilon", epsilon, 0, 1), checks.seed(seed)
    if steps is None and episodes is None:
        raise QlearnError("Say how much to record, as steps or episodes.")
    if out is not None:
        check_table_path(out, "a log")
    decider = None if policy is None else as_decider(policy, "policy", problem)
    player = _RecordingPlayer(problem, decider, seed)
    index = player.sampler.index
    rows = _gathered(player.chunks(epsilon, steps, episodes), index, steps, episodes)
    if decider is not None and player.tally["guesses"][0] > 0:
        warn_of_guess(index.label(int(player.tally["guessed_in"][0])))
    frame = _as_frame(problem, index, rows)
    if out is not None:
        write_table(frame, out)
    return frame


class _RecordingPlayer(LabelPlayer):
    def __init__(self, problem: Problem, decider: Decider | None, seed: int) -> None:
        super().__init__(problem, decider, seed)
        self.sampler.index.max_states = NEVER  # the limit on cells takes its place
        self._rows, self.tally = np.zeros(CHUNK, ROW), np.zeros(1, TALLY)
        self._seed, self._guessing = seed, stream(seed, AGENT)

    def cast(self, world: Any, actor: Any) -> tuple[Any, Any]:
        return (Recorder(world, actor, self._guessing, self._rows, self.tally),) * 2

    def chunks(self, epsilon: float, steps: int | None, episodes: int | None) -> Iterator[Records]:
        seeds = np.random.default_rng([self._seed, WORLD])
        exploring = stream(self._seed, EVALUATION)
        longest, steps_left = self._problem.max_steps or NEVER, steps or NEVER
        for done in range(0, episodes or NEVER, CHUNK):
            batch, episode = blank_episodes(min(CHUNK, (episodes or NEVER) - done)), 0
            course = Course(1.0, epsilon, 0, longest, seeds.integers(2**63, size=CHUNK), exploring)
            while episode < len(batch):
                self.tally["rows"] = 0
                episode = self.play(course, batch, episode, min(CHUNK, steps_left))
                yield (chunk := self._rows[: self.tally["rows"][0]].copy())
                if (steps_left := steps_left - len(chunk)) == 0:
                    return
                if steps is None and batch["length"].max() > _LONGEST_EPISODE:
                    raise QlearnError(
                        "An episode would not end. Give steps, or set max_steps on the problem."
                    )


def _gathered(
    chunks: Iterator[Records], index: StateIndex, steps: int | None, episodes: int | None
) -> Records:
    gathered, count = [], 0
    with ProgressBar("Recording") as bar:
        for chunk in chunks:
            gathered.append(chunk)
            count += len(chunk)
            most = MAX_CELLS // (2 * len(flattened(index.label(int(chunk["state"][0])))) + 5)
            if (count if episodes else steps or 0) > most:
                raise QlearnError(
                    f"A log of this problem holds at most {most:,} rows ({MAX_CELLS:,} cells)."
                )
            share = max(count / (steps or NEVER), chunk["episode"][-1] / (episodes or NEVER))
            bar.update(share, f"{count:,} steps")
    return np.concatenate(gathered)


def _column(cells: Any) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds <= {int, float, bool}:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series("", cells, pl.Float64 if kinds == {int, float} else None, strict=False)


def _state_columns(problem: Problem, states: list[Label]) -> dict[str, pl.Series]:
    names, parts = part_names(states[0], problem.state_columns), list(map(flattened, states))
    if set(map(len, parts)) != {len(names)}:
        return {"state": _column([str(plain(state)) for state in states])}
    prefix = "state_" if set(names) & set(_OWN_COLUMNS) else ""
    return {prefix + name: _column([x[n] for x in parts]) for n, name in enumerate(names)}


def _as_frame(problem: Problem, index: StateIndex, rows: Records) -> pl.DataFrame:
    # A state after the end may be anything, as nothing reads it.
    following = np.where(rows["terminated"], rows["state"], rows["next_state"])
    met, places = compact(np.concatenate([rows["state"], following]), len(index))
    labels = index.labels()
    columns = _state_columns(problem, [labels[row] for row in met.tolist()])
    terminated = pl.Series(rows["terminated"])
    before, after = pl.Series(places[: len(rows)]), pl.Series(places[len(rows) :])
    last_of_episode = np.append(np.diff(rows["episode"]) != 0, True)
    return pl.DataFrame(
        {
            "episode": rows["episode"],
            **{name: column.gather(before) for name, column in columns.items()},
            "action": _column(list(map(plain, problem.actions))).gather(rows["action"]),
            "reward": rows["reward"],
            **{
                f"next_{name}": x.gather(after.set(terminated, None)) for name, x in columns.items()
            },
            "terminated": terminated,
            "truncated": last_of_episode & ~rows["terminated"],
        }
    )
