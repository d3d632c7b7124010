"""Q-value iteration's part of a page: the solver's own sweeps, one update each."""

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import DivergenceError, QlearnError
from qlearn.explaining import curves
from qlearn.explaining.ledgers.base import WRITE_SIZE, writes_between
from qlearn.explaining.thinning import spread
from qlearn.explaining.updates import Json, finite
from qlearn.planning.models import back_up, model_of
from qlearn.problems.mdp import MDP

MAX_SWEEPS, MAX_OUTCOMES = 10_000, 100_000


def record(problem: MDP, sweeps: int, room: int) -> Json:
    """Stops early after a sweep that changes nothing."""
    outcomes, model = _outcomes(problem), model_of(problem)
    yardstick = curves.yardstick(problem, 0.0)
    size = (2 * problem.legal.size + 2 * len(problem.states)) * WRITE_SIZE
    kept = set(spread(sweeps, max(2, int(room / size))).tolist())
    shown = q = initial = np.where(problem.legal, 0.0, -np.inf)
    values, updates = np.zeros(len(q) + 1), []
    distances = [yardstick.distance(q)] if yardstick else []
    for sweep in range(sweeps):
        backup = back_up(model, problem.gamma, values)
        if not np.isfinite(backup.values).all():
            raise DivergenceError(f"The values outgrew float64 in sweep {sweep + 1:,}.")
        settled = np.array_equal(backup.q, q)
        if sweep in kept or settled:
            update = _describe(problem, q, values, backup.q)
            update |= {"at": [sweep + 1, 0, 0], "missed": writes_between(shown, q)}
            update["writes"] = writes_between(q, backup.q)
            updates.append(update)
            shown = backup.q
        q, values = backup.q, backup.values
        distances += [yardstick.distance(q)] if yardstick else []
        if settled:
            break
    points = spread(len(distances), curves.MAX_POINTS).tolist()
    return {
        "method": "value-iteration",
        "settings": "",
        "sides": 1,
        "states": list(map(str, problem.states)),
        "initial": finite(initial),
        "outcomes": outcomes,
        "episodes": sweep + 1,
        "updates": updates,
        "exact": yardstick and yardstick.describe(),
        "distances": yardstick and {"x": points, "y": [distances[x] for x in points]},
    }


def _describe(problem: MDP, old: Floats, worths: Floats, new: Floats) -> Json:
    """Its pair is the one that changed most; of those, the one that ends highest."""
    pairs = np.flatnonzero(problem.choosable())
    changes = np.abs(new.flat[pairs] - old.flat[pairs])
    pair = pairs[np.lexsort((new.flat[pairs], changes))[-1]]
    state, action = divmod(int(pair), len(problem.actions))
    return {
        "kind": "sweep",
        "state": state,
        "action": action,
        "change": float(changes.max()),
        "worths": worths[:-1].tolist(),
        "bests": old.argmax(axis=1).tolist(),
    }


def _outcomes(problem: MDP) -> list[list[tuple[float, int, float, bool]]]:
    """For each pair: (probability, next state, reward, ends)."""
    rows = problem.transitions
    if len(rows.next_states) > MAX_OUTCOMES:
        raise QlearnError(
            f"{problem.name} has {len(rows.next_states):,} outcomes, and a page of sweeps holds at "
            f"most {MAX_OUTCOMES:,}. Explain a smaller case of it."
        )
    rewards = rows.per_entry(problem.rewards.ravel()) if rows.rewards is None else rows.rewards
    columns = rows.probabilities, rows.next_states, rewards, problem.ends()
    entries = list(zip(*(column.tolist() for column in columns), strict=True))
    bounds = zip(rows.starts[:-1], rows.starts[1:], problem.choosable().flat, strict=True)
    return [entries[first:stop] if used else [] for first, stop, used in bounds]
