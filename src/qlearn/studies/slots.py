"""A tabular agent on a table problem, laid out so that starting a run is one copy of memory."""

import dataclasses
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn.engine import counted_model, trials
from qlearn.engine.episodes import Life, meet_every_state
from qlearn.engine.ledger import Ledger
from qlearn.engine.placement import SHARED, collapsed, with_arrays
from qlearn.engine.schedule import BY_VISIT
from qlearn.engine.seeding import first_words
from qlearn.learning import training
from qlearn.learning.agents import Agent
from qlearn.learning.assembly import keeping_for
from qlearn.learning.memories import Replay
from qlearn.learning.trainer import LONGEST_COMPILED_EPISODE
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.studies.plan import Piece, Plan, updates_in_a_step

_BEYOND_TABLES = {"features", "afterstates", "symmetry", "target", "explore"}
_CACHE_LINE, _SECTOR = 128, 32
_UPDATES_IN_A_BURST = 500_000


def obstacle(problem: Problem, agent: Agent) -> str | None:
    """Why these runs need Python beside them, if they do."""
    if problem.takes_turns:
        return f"{problem.name} has two players"
    if not isinstance(problem, MDP):
        return f"{problem.name} is not a table of transitions"
    if problem.features is not None:
        return f"{problem.name} brings features"
    if others := agent.settings().keys() & _BEYOND_TABLES:
        return f"{agent!r} has the setting {min(others)}"
    if keeping_for(problem, agent) is not None:
        return f"{agent!r} starts from weights on features"
    return None


class Slot:
    """`fresh` is the memory of a run that has not begun, as words."""

    def __init__(self, plan: Plan, agent: Agent, ledger: Ledger) -> None:
        life, world = _ready_for_any_run(plan, agent)
        endless = plan.steps is None and plan.problem.max_steps is None
        longest = LONGEST_COMPILED_EPISODE if endless else NEVER
        self._trial = trials.Trial(life, world, ledger, plan.steps or NEVER, longest)

        own: dict[int, NDArray[Any]] = {}  # by identity: two parts may hold one array
        with_arrays(self._trial, lambda name, x: x if name in SHARED else own.setdefault(id(x), x))
        sizes = [_rounded_up(array.nbytes, _SECTOR) for array in own.values()]
        self._offsets = dict(zip(own, np.cumsum([0, *sizes]).tolist(), strict=False))
        memory = np.zeros(_rounded_up(sum(sizes), _CACHE_LINE), np.uint8)
        for key, array in own.items():
            memory[self._offsets[key] :][: array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
        self.fresh = memory.view(np.int64)

    def trial(self, place: Callable[[int, Any], Any], share: Callable[[Any], Any]) -> trials.Trial:
        """The trial over `place(offset, array)` for its own arrays, and `share(array)` for the
        rest."""
        placed: trials.Trial = with_arrays(
            self._trial,
            lambda name, x: share(x) if name in SHARED else place(self._offsets[id(x)], x),
        )
        return placed


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _ready_for_any_run(plan: Plan, agent: Agent) -> tuple[Life, Any]:
    """A life that never needs more room, has met every state, and keeps nothing for a report."""
    problem, memory = plan.problem, agent.memory
    assert isinstance(problem, MDP)
    if isinstance(memory, Replay) and plan.steps and memory.capacity > plan.steps:
        agent = dataclasses.replace(agent, replay=dataclasses.replace(memory, capacity=plan.steps))
    trainer = training.start(problem, agent, 0, self_stopping=False)
    workspace = trainer.workspace
    if "outcomes" in workspace.arrays:
        most = min(len(problem.transitions.next_states), plan.steps or NEVER)
        spare = 2 + len(workspace.arrays.get("batch", ()))
        workspace.array("outcomes", most + spare, counted_model.OUTCOME)
        common = agent, workspace.gamma, workspace.index, problem.actions, 0
        workspace = Workspace(*common, problem=problem, arrays=workspace.arrays)
    workspace.position["last_episode"] = plan.episodes or NEVER
    life = meet_every_state(workspace.life)

    unread = {"returns", "lengths", "beginnings", "met"}
    if life.mind.rule.alpha.clock != BY_VISIT:
        unread.add("visits")
    lean = with_arrays(life, lambda name, array: collapsed(array) if name in unread else array)
    return lean, trainer.sampler.world


def run_in_one_slot(plan: Plan, piece: Piece, cancelled: threading.Event) -> Ledger:
    ledger = plan.ledger(len(piece.seeds))
    slot = Slot(plan, piece.agent, ledger)
    # The margins keep other threads' memory out of its cache lines.
    margin = _CACHE_LINE // slot.fresh.itemsize
    memory = np.pad(slot.fresh, margin)[margin:-margin]
    trial = slot.trial(
        lambda offset, like: np.ndarray(like.shape, like.dtype, memory, offset, like.strides),
        lambda array: array,
    )
    words, row = first_words(piece.seeds), 0
    burst = max(1, _UPDATES_IN_A_BURST // updates_in_a_step(piece.agent))
    while row < len(words) and not cancelled.is_set():
        row = trials.run_in_turn(trial, memory, slot.fresh, words, row, burst)
    return ledger
