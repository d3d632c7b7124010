"""Freeing a cautious policy from cycles that the log itself always left.

An action can be the usual one in its state and still be hopeless as the only one, like a step into
a wall. Caution alone would keep it, for want of rows to prove another better.
"""

import numpy as np

from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.bellman import STOP, Model
from qlearn.offline.choosing import Terms, solve_counted
from qlearn.offline.estimation import Estimate
from qlearn.planning.models import chain_of
from qlearn.planning.structure import Structure
from qlearn.policies.value_table import UNKNOWN, shares_of

_MOST_ROUNDS = 30


def escape_cycles(choices: Ints, logged: Estimate) -> Ints:
    """Choose again in the states that lead to such cycles, from all rows.

    Another action gets no credit for looking better in a single step, which may be luck: only for
    what it gains by getting out.
    """
    whole, first = logged.evidence, choices
    model = whole.counts.model()
    free = np.zeros(len(choices), bool)
    for _ in range(_MOST_ROUNDS):
        chain = chain_of(model, np.where(choices == UNKNOWN, STOP, choices))
        structure, moving = Structure(chain), ~chain.terminal[:, None]
        traps = _traps(logged, chain, structure.end_components(moving)[1])
        trapped = np.isfinite(structure.distances_to(moving, np.append(traps, False)))[:-1]
        if not (trapped & ~free).any():
            break
        free |= trapped
        allowed = np.where(free[:, None], whole.rows > 0, shares_of(first, model.actions) > 0)
        terms = Terms.cautious_of(logged, allowed)._replace(penalties=_leads(logged, first))
        choices = np.where(free, solve_counted(whole, terms), first)
    return choices


def _traps(logged: Estimate, chain: Model, cycles: Ints) -> Bools:
    """The states of cycles that the log left, and that never pay although episodes can end, or
    that are certain and pay less than the log got."""
    counts, inside = logged.evidence.counts, cycles >= 0
    own, next_one = cycles[counts.pairs // counts.actions], np.append(cycles, -1)[counts.successors]

    def somewhere(holds: Bools) -> Bools:
        return np.isin(cycles, cycles[inside & holds])

    barren = ~somewhere(chain.rewards > 0) & (counts.successors == counts.states).any()
    poor = ~somewhere(chain.rewards >= (1 - logged.gamma) * logged.values[:-1])
    certain = ~somewhere(np.diff(chain.starts) > 1)
    traps: Bools = inside & np.isin(cycles, own[own != next_one]) & (barren | (poor & certain))
    return traps


def _leads(logged: Estimate, choices: Ints) -> Floats:
    """How much better than the chosen action each one looks, under the logged behaviour."""
    q = logged.evidence.means(logged.evidence.targets(logged.gamma, logged.values))
    leads: Floats = np.maximum(q - q[np.arange(len(q)), choices][:, None], 0.0)
    return leads
