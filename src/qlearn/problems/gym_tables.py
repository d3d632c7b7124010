"""A Gymnasium environment's `P` table as a model, where it really describes `step()`."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from qlearn.engine.arrays import Bools, Floats, any_in_row
from qlearn.errors import QlearnError
from qlearn.problems.gym_audit import Audit
from qlearn.problems.gym_interface import Env, begin, layers
from qlearn.problems.gym_masks import MaskAsMethod, offers_mask, with_mask_in_info
from qlearn.problems.gym_spaces import action_labels
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.state_index import legal_from_mask
from qlearn.problems.transitions import Transitions
from qlearn.views.grid import Layout

_HARMLESS_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    MaskAsMethod,
)
_KNOWN = TaxiEnv, FrozenLakeEnv, CliffWalkingEnv
_AUDIT_RESETS = 500


def model_of(env: Env, name: str, gamma: float, max_steps: int | None, masks: bool) -> MDP | None:
    """The environment's model, or None if it has none that can be trusted."""
    core: Any = env.unwrapped
    if not _unaltered(env):
        return None
    states, actions = Labels(range(core.observation_space.n)), action_labels(env)
    known = isinstance(core, _KNOWN)
    transitions = _read_table(core.P, states, actions)
    if transitions is None or (start := _start(core, len(states))) is None:
        return None
    legal = np.ones((len(states), len(actions)), bool)
    if masks and callable(getattr(core, "action_mask", None)) and (known or _masks_by_state(core)):
        legal[:] = [legal_from_mask(core.action_mask(state), len(actions)) for state in states]
    terminal = _final_states(transitions, legal.shape) & (start == 0)
    model = MDP(
        states,
        actions,
        transitions,
        gamma=gamma,
        terminal=terminal,
        legal=legal,
        start=start,
        max_steps=max_steps,
        name=name,
    )
    model.layout = _layout(core, terminal)
    masked = with_mask_in_info(core) if masks else core
    trusted = (known and masked is core) or Audit(masked, start, legal, masks).passes()
    return model if trusted else None


def _unaltered(env: Env) -> bool:
    *around, core = layers(env)
    space = core.observation_space
    if not (hasattr(core, "P") and isinstance(space, spaces.Discrete) and space.start == 0):
        return False
    if any(type(x) not in _HARMLESS_WRAPPERS or offers_mask(x) for x in around):
        return False
    if getattr(core, "fickle_passenger", False):
        return False
    for method in ("step", "reset"):
        if any(method in vars(layer) for layer in layers(env)):
            return False
        authors = [c for c in type(core).__mro__ if method in vars(c) and c is not gymnasium.Env]
        if len(authors) != 1:  # a subclass overrides it
            return False
    return True


def _masks_by_state(core: Any) -> bool:
    try:
        core.action_mask(0)
    except TypeError:
        return False
    return True


def _read_table(table: Any, states: Labels, actions: Labels) -> Transitions | None:
    try:
        rows = [table[state][action] for state in states for action in actions]
        entries = np.array([outcome for row in rows for outcome in row], dtype=float)
        chances, next_states, rewards, terminated = entries.T
    except (LookupError, TypeError, ValueError):
        return None  # some other thing called P
    starts = np.cumsum([0, *map(len, rows)])
    return Transitions(
        starts, next_states.astype(np.int64), chances.copy(), rewards.copy(), terminated != 0
    )


def _start(core: Any, state_count: int) -> Floats | None:
    """The declared start, or the one state that `reset` gives without drawing a random number."""
    for name in ("initial_state_distrib", "isd"):
        if np.shape(getattr(core, name, ())) == (state_count,):
            return np.array(getattr(core, name), dtype=float)
    first, _ = begin(core, 0)
    before = copy.deepcopy(core.np_random)
    same = all(begin(core)[0] == first for _ in range(_AUDIT_RESETS))
    if not same or before.random() != core.np_random.random():
        return None
    return np.bincount([first], minlength=state_count).astype(float)


def _final_states(transitions: Transitions, shape: tuple[int, int]) -> Bools:
    """States such as FrozenLake's holes, where every action ends the episode and pays nothing."""
    assert transitions.terminated is not None
    if transitions.next_states.min() < 0 or transitions.next_states.max() >= shape[0]:
        raise QlearnError("The environment's P leads to states outside its observation space.")
    lively = ~transitions.terminated | (transitions.rewards != 0)
    final: Bools = ~any_in_row(transitions.row_sums(lively.astype(float)).reshape(shape))
    final[transitions.next_states[~transitions.terminated]] = False
    return final


def _layout(core: Any, terminal: Bools) -> Layout | None:
    passive: Bools
    if isinstance(core, FrozenLakeEnv):
        cells = np.asarray(core.desc)
        symbols, arrows = [row.tobytes().decode() for row in cells], "←↓→↑"
        passive = terminal.reshape(cells.shape)
    elif isinstance(core, CliffWalkingEnv):
        passive, arrows = core._cliff.copy(), "↑→↓←"
        symbols = ["".join("C" if cliff else "G" for cliff in row) for row in passive]
        passive[-1, -1] = True
    else:
        return None
    return Layout(
        symbols, np.where(passive, -1, np.arange(passive.size).reshape(passive.shape)), arrows
    )
