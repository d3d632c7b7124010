"""A folder that keeps each finished piece in a file of its own."""

import contextlib
import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Ints
from qlearn.errors import QlearnError
from qlearn.files import archive
from qlearn.files.atomic import PathLike
from qlearn.learning.agents import Agent
from qlearn.problems.digests import digest
from qlearn.problems.problem import Problem
from qlearn.studies.copies import own_copies
from qlearn.studies.plan import Figures, Piece, Plan
from qlearn.studies.results import Results

_MANIFEST = "study.npz"


class OtherStudyError(QlearnError):
    """The folder holds runs that cannot be compared with these."""


def _problem_digest(problem: Problem) -> str:
    """`fingerprint` alone would miss an edit to a branch that its few steps never take."""
    if not hasattr(problem, "env"):
        return digest(problem)
    (problem,) = own_copies(problem)
    problem.stepper(0).reset()  # where earlier use left it says nothing
    return digest(problem, *_unpickled_edits(problem.env.unwrapped))


def _unpickled_edits(env: Any) -> list[Any]:
    """A digest knows an EzPickle environment by its constructor's arguments. These are its public
    attributes that were set since."""
    if not hasattr(env, "_ezpickle_args"):
        return []
    from qlearn.problems.gym_interface import begin  # Gymnasium is slow to import

    begin(fresh := copy.copy(env), 0)
    own = [(name, x) for name, x in vars(env).items() if name[0] != "_" and name != "spec"]
    return [(name, x) for name, x in own if digest(x) != digest(getattr(fresh, name, None))]


class Store:
    """A file's name holds a digest of the plan and the agent, so nothing else is ever read. More
    agents and seeds may join later."""

    def __init__(self, path: PathLike, plan: Plan) -> None:
        self._folder, self._plan = checks.path(path), plan
        self._facts = {
            "problem": _problem_digest(plan.problem),
            **{
                name: getattr(plan, name)
                for name in ("steps", "episodes", "keep", "checkpoints", "stable")
            },
        }
        self._keys: dict[int, str] = {}
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise QlearnError(f"Cannot make the store's folder {path}: {error.strerror}.") from None
        if (manifest := self._folder / _MANIFEST).exists():
            with archive.blaming(manifest):
                self._require_same(archive.read(manifest, ["study"])["study"].facts)
        else:
            archive.write(manifest, {"study": archive.Section(self._facts)})

    def _require_same(self, stored: dict[str, Any]) -> None:
        for name, value in self._facts.items():
            if stored[name] != value:
                difference = (
                    "another problem, or this one before it was edited"
                    if name == "problem"
                    else f"{name}={stored[name]!r}, not {value!r}"
                )
                raise OtherStudyError(
                    f"The store {self._folder} holds runs with {difference}. Give another folder, "
                    "or delete this one to start again."
                )

    def _key(self, row: int, agent: Agent) -> str:
        if row not in self._keys:
            self._keys[row] = digest(self._facts, type(agent), agent.settings())[:24]
        return self._keys[row]

    def _pieces(self, row: int, agent: Agent, seeds: Ints) -> Iterator[tuple[int, Path]]:
        """Files by the place of their first seed; of two that begin alike, the longer first."""
        found = []
        for path in self._folder.glob(f"{self._key(row, agent)}-*-*.npz"):
            if numbers := re.fullmatch(r"\w+-(\d+)-(\d+)", path.stem):
                found.append((int(numbers[1]), -int(numbers[2]), path))
        places = np.flatnonzero(np.isin(seeds, [seed for seed, *_ in found]))
        place_of = dict(zip(seeds[places].tolist(), places.tolist(), strict=True))
        ordered = sorted((place_of[seed], n, path) for seed, n, path in found if seed in place_of)
        return ((place, path) for place, _, path in ordered)

    def restore(self, row: int, agent: Agent, seeds: Ints, results: Results) -> None:
        """Add the agent's stored runs to the results."""
        covered = 0
        for first, path in self._pieces(row, agent, seeds):
            with _naming_the_remedy(), archive.blaming(path):
                figures = archive.read(path, ["piece"])["piece"].arrays
                stored = figures.pop("seeds")
                if first >= covered and np.array_equal(stored, seeds[first : first + len(stored)]):
                    results.add(row, first, figures)
                    covered = first + len(stored)

    def keep(self, piece: Piece, figures: Figures) -> None:
        name = f"{self._key(piece.row, piece.agent)}-{piece.seeds[0]}-{len(piece.seeds)}.npz"
        section = archive.Section({}, {"seeds": piece.seeds, **figures})
        archive.write(self._folder / name, {"piece": section})


@contextlib.contextmanager
def _naming_the_remedy() -> Iterator[None]:
    try:
        yield
    except QlearnError as error:
        raise QlearnError(f"{error} If you delete it, its runs are made again.") from error
