"""Episodes whose states are slots of encoded features: compiled if the user's code allows."""

from typing import Any

import numpy as np

from qlearn.engine.feature_world import FeatureWorld
from qlearn.engine.rows import FeatureRows
from qlearn.features.basis import Basis
from qlearn.features.comparison import FeatureComparison
from qlearn.features.own import Features
from qlearn.problems.labels import Labels, plain
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.simulation import SimulatorStepper, adapter_of
from qlearn.problems.simulator import Simulator
from qlearn.problems.state_index import StateIndex
from qlearn.problems.steppers import kept
from qlearn.usercode.describer import OwnFeatures, describer_for, places_of
from qlearn.usercode.refusals import NotCompilableError


def encoded_sampler(basis: Basis, seed: int, slots: int = 2) -> tuple[Sampler, FeatureRows]:
    """A model's states are all encoded beforehand; other problems' go round a ring of `slots`."""
    assert basis.problem is not None
    problem = basis.problem.rules
    if isinstance(problem, MDP):
        return problem.sampler(seed), basis.model_rows
    sampler = RingSampler(problem, basis, seed, slots)
    if isinstance(problem, Simulator):
        try:
            sampler.compile(problem)
        except NotCompilableError as reason:
            problem.explain_slowness(str(reason))
    return sampler, sampler.sheet.rows


class RingSampler(Sampler):
    def __init__(self, problem: Problem, basis: Basis, seed: int, slots: int) -> None:
        self._problem, self._slots = problem, slots + slots % 2
        self.sheet, self._stepper = basis.sheet(self._slots), problem.stepper(seed)
        self.index = StateIndex(Labels(range(self._slots)), len(problem.actions))
        self._put, self._step = self.sheet.put, self._stepper.step
        self._latest = 0
        self._world: FeatureWorld | None = None

    def compile(self, problem: Simulator) -> None:
        """Raises NotCompilableError."""
        if (adapter := adapter_of(problem)) is None:
            return
        sheet, basis, own = self.sheet, self.sheet.basis, []
        for kind, first in sheet.computed:
            if not isinstance(kind, Features):
                raise NotCompilableError(f"{kind!r} looks its states up")
            sizes, copies = (kind.size(basis.space), kind.width(basis.space)), basis.copies(kind)
            own.append(
                OwnFeatures(
                    kind.function, kind.takes_action, *sizes, first, copies, int(copies > 1)
                )
            )
        after = problem.after if basis.afterstates else None
        describer = describer_for(
            adapter, problem.actions, problem.legal, after, own, sheet.dimensions
        )
        words, latest = np.zeros((2, len(adapter.shape.kinds())), np.int64), np.zeros(1, np.int64)
        # It also keeps the compiled code alive: the world holds only addresses.
        self._comparison = FeatureComparison(
            problem, adapter, describer, basis, lambda: words[latest % 2]
        )
        self._comparison.require_first_trial()
        assert isinstance(self._stepper, SimulatorStepper)
        self._shape = adapter.shape
        self._world = FeatureWorld(
            self._stepper.randomness.caller(adapter.address),
            describer.address,
            places_of(sheet.encoder),
            sheet.encoder,
            words.ravel(),
            latest,
            self._slots,
        )

    @property
    def compiled(self) -> bool:
        return self._world is not None

    @property
    def world(self) -> Any:
        return self if self._world is None else self._world

    def reseed(self, seed: int) -> None:
        self._stepper.reseed(seed)

    def reset(self) -> int:
        state = self._stepper.reset()
        self._latest = slot = (self._latest + 1) % self._slots
        self._put(slot, state, self._stepper.mask)
        return slot

    def step(self, state: int, action: int) -> tuple[int, float, bool, bool]:
        following, reward, terminated, truncated = self._step(action)
        if terminated:
            return 0, reward, True, False
        self._latest = slot = (self._latest + 1) % self._slots
        self._put(slot, following, self._stepper.mask)
        return slot, reward, False, truncated

    def as_given(self, state: int) -> Any:
        """The latest state that was encoded."""
        if self._world is None:
            return kept(self._stepper.state)
        words = self._world.words.reshape(2, 1, -1)[self._world.latest[0] % 2]
        return self._problem.as_given(self._shape.labels(words)[0])

    def in_python(self) -> "RingSampler":
        if self._world is not None:
            self._latest, self._world = int(self._world.latest[0]), None
        return self

    def comparison(self) -> FeatureComparison | None:
        return self._comparison if self.compiled else None

    def snapshot(self) -> Any:
        latest = self._latest if self._world is None else int(self._world.latest[0])
        state = plain(self.as_given(latest)) if isinstance(self._problem, Simulator) else None
        return {"randomness": self._stepper.snapshot(), "latest": latest, "state": state}

    def restore(self, snapshot: Any, state: int | None) -> bool:
        self._stepper.restore(snapshot["randomness"])
        self._latest = range(self._slots).index(snapshot["latest"])
        if self._world is not None:
            self._world.latest[0] = self._latest
        if state is None or not isinstance(self._problem, Simulator):
            return state is None
        given = self._problem.as_given(plain(snapshot["state"]))
        if self._world is not None:
            if (words := self._shape.rows([plain(given)])) is not None:
                self._world.words.reshape(2, -1)[self._latest % 2] = words[0]
                return True
            self.in_python()
        self._stepper.state = given
        return self._problem.can_rebuild(given)
