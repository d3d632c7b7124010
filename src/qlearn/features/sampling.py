"""Episodes whose states are slots of encoded features: compiled if the user's code allows."""

import weakref
from typing import Any

import numpy as np

from qlearn.engine.episodes import FAILED
from qlearn.engine.feature_world import FeatureWorld
from qlearn.engine.remote import RemoteWorld
from qlearn.engine.rows import FeatureRows
from qlearn.features.basis import Basis
from qlearn.features.own import Features
from qlearn.problems.labels import Labels, plain
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.problems.simulation import FAILED_STEP, TRIAL_FAILED, SimulatorStepper, adapter_of
from qlearn.problems.simulator import Simulator
from qlearn.problems.state_index import StateIndex
from qlearn.problems.steppers import kept
from qlearn.usercode.arithmetic import NotCompilableError
from qlearn.usercode.describer import Describer, OwnFeatures, describer_for, places_of

_COMPARED_STEPS = 50
_agreement: weakref.WeakKeyDictionary[Describer, bool] = weakref.WeakKeyDictionary()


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
        if (describer := self._build_world(problem)) is None:
            return
        if describer not in _agreement:
            _agreement[describer] = _agrees(problem, self.sheet.basis)
        if not _agreement[describer]:
            self._world = None
            raise NotCompilableError(TRIAL_FAILED)

    def _build_world(self, problem: Simulator) -> Describer | None:
        if (adapter := adapter_of(problem)) is None:
            return None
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
            adapter.shape, problem.actions, problem.legal, after, own, sheet.dimensions
        )
        assert isinstance(self._stepper, SimulatorStepper)
        self._shape, self._randomness = adapter.shape, self._stepper.randomness
        self._code = adapter, describer  # the world holds only their addresses
        self._world = FeatureWorld(
            self._randomness.caller(adapter),
            describer.address,
            places_of(sheet.encoder),
            sheet.encoder,
            np.zeros(2 * len(adapter.shape.kinds()), np.int64),
            np.zeros(1, np.int64),
            self._slots,
        )
        return describer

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

    def in_python(self, state: int | None) -> "RingSampler":
        if self._world is not None:
            self._stepper.state = None if state is None else self.as_given(state)
            self._latest, self._world = int(self._world.latest[0]), None
        return self

    def recover(self, state: int | None) -> None:
        assert isinstance(self._problem, Simulator)
        self._randomness.rewind()
        self.in_python(state)
        self._problem.explain_slowness(FAILED_STEP)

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
            self.in_python(None)
        self._stepper.state = given
        return self._problem.can_rebuild(given)


def _agrees(problem: Simulator, basis: Basis) -> bool:
    """A last net for differences that no guard foresaw: both forms encode the same few states."""
    compiled, python = (RingSampler(problem, basis, 0, 2) for _ in range(2))
    compiled._build_world(problem)
    world, chooser = RemoteWorld(compiled.world), np.random.default_rng(0)
    state, action = FAILED, 0
    for number in range(_COMPARED_STEPS):
        slot, _, ended, _ = world.step(state, action)  # from FAILED, it resets
        if slot == FAILED:
            return True  # a real run would go over to Python here
        try:
            python.reset() if state == FAILED else python.step(state, action)
        except Exception:
            return False
        if ended or (number + 1) % (problem.max_steps or _COMPARED_STEPS) == 0:
            state = FAILED
            continue
        one, other = (_contents(sampler.sheet.rows, slot) for sampler in (compiled, python))
        if one != other:
            return False
        state, action = slot, int(chooser.choice(list(one)))
    return True


def _contents(rows: FeatureRows, slot: int) -> dict[int, Any]:
    found = {}
    for action, known in enumerate(rows.known.reshape(-1, rows.actions)[slot].tolist()):
        if known > -np.inf:
            start, stop, _ = rows.active(slot, action)
            found[action] = (
                known,
                rows.cells[start:stop].tolist(),
                rows.amounts[start:stop].tolist(),
            )
    return found
