"""Playing episodes with many sets of weights, on all cores."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numba
import numpy as np

from qlearn.engine import rollouts
from qlearn.engine.arrays import Floats, Ints
from qlearn.engine.randomness import Stream
from qlearn.engine.threads import in_slices
from qlearn.errors import DivergenceError
from qlearn.features.basis import Basis
from qlearn.planning.players import CHUNK, WeightsPlayer, blank_episodes
from qlearn.planning.sampled import fading_steps

LONGEST_EPISODE = 10_000
"""On a problem with no limit of its own."""

_NEGLIGIBLE_WEIGHT = 1e-4
_AMPLE_WORK = 2**60

Job = TypeVar("Job")
Result = TypeVar("Result")


def require_finite(totals: Floats) -> None:
    if not np.isfinite(totals).all():
        raise DivergenceError("The problem gave a reward that is not a finite number.")


class Arena:
    """Every episode has its own seed, so a result never depends on which thread played it."""

    def __init__(self, basis: Basis, stochastic: bool, longest: int | None, slots: int = 2) -> None:
        assert basis.problem is not None
        self.basis, self.gamma, self.steps = basis, basis.problem.gamma, 0
        fading = fading_steps(self.gamma, _NEGLIGIBLE_WEIGHT)
        limit = basis.problem.max_steps or int(min(fading, LONGEST_EPISODE))
        self.longest = min(limit, longest or limit)

        def player() -> WeightsPlayer:
            return WeightsPlayer(basis, np.zeros(basis.size, basis.dtype), stochastic, 0, slots)

        self._players = [player()]
        self.compiled = self._players[0].sampler.compiled
        self._players += [
            player() for _ in range(self.compiled * (numba.config.NUMBA_NUM_THREADS - 1))
        ]
        self._stopping, self.latest_length = threading.Event(), 1.0

    def spread(
        self, task: Callable[[WeightsPlayer, Job], Result], jobs: Sequence[Job]
    ) -> list[Result]:
        """Each thread takes the next job when it is free: episodes vary widely in length."""
        waiting, results = iter(enumerate(jobs)), dict[int, Result]()

        def work(first: int, last: int) -> None:
            try:
                for number, job in waiting:
                    if not self._stopping.is_set():
                        results[number] = task(self._players[first], job)
            except BaseException:
                self._stopping.set()
                raise

        try:
            in_slices(work, min(len(self._players), len(jobs)), _AMPLE_WORK)
        except BaseException:
            self._stopping.set()
            raise
        return [results[number] for number in range(len(jobs))]

    def values(self, candidates: Floats, seeds: Ints) -> Floats:
        """Candidates × episodes. All meet the same luck."""
        groups = np.array_split(seeds, min(len(seeds), max(1, 8 // len(candidates))))
        played = self.spread(self._play, [(x, group) for x in candidates for group in groups])
        records = np.concatenate(played)
        self.steps += int(records["length"].sum())
        self.latest_length = float(records["length"].mean())
        require_finite(records["value"])
        return np.reshape(records["value"], (len(candidates), len(seeds)))

    def _play(self, player: WeightsPlayer, job: tuple[Floats, Ints]) -> np.ndarray:
        weights, seeds = job
        player.take_up(weights, int(seeds[0]))
        course = rollouts.Course(
            self.gamma, 0.0, self.longest, self.longest, seeds, Stream(np.zeros(1, np.uint64))
        )
        records, index = blank_episodes(len(seeds)), 0
        while index < len(seeds) and not self._stopping.is_set():
            index = player.play(course, records, index, CHUNK)
        return records
