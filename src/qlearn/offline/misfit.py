"""What the features miss of a policy's value.

A policy's true value is that of any estimate, plus the estimate's errors added up along the
policy's way. Least squares only makes those errors cancel along each feature. So here they are
the rewards of a counted model, which knows nothing of the features, over groups of nearby states.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline import evidence
from qlearn.offline.estimation import Estimate
from qlearn.offline.least_squares import Sample
from qlearn.problems.labels import Labels

_MOST_GROUPS, _ROWS_FOR_A_PAIR, _DRAWS = 500, 10, 10_000


class Choices(NamedTuple):
    """What a policy does in some of a log's states."""

    states: Ints
    actions: Ints


class Misfit(NamedTuple):
    shifts: Floats
    """To be added to the features' value of each first pair."""
    variance: float
    unmeasured: float
    """The discounted share of episodes that reach a pair with no rows."""


class Groups:
    """Each state joins the nearest of some drawn from the sample."""

    def __init__(self, sample: Sample) -> None:
        from scipy.spatial import KDTree

        self._encoded = encoded = sample.encoded
        rows = np.random.default_rng(0).choice(sample.rows, _DRAWS)
        drawn = encoded.places[encoded.log.state[rows]]
        distinct = np.sort(np.unique(drawn, axis=0, return_index=True)[1])
        most = np.clip(len(sample.rows) // (_ROWS_FOR_A_PAIR * encoded.actions), 1, _MOST_GROUPS)
        self._centres = KDTree(drawn[distinct[:most]])
        self.pair_count = self._centres.n * encoded.actions
        self.are_states = bool(len(distinct) <= most)
        """Whether the states recur so often that each is a group of its own."""

    def pairs(self, states: Ints, actions: Ints) -> Ints:
        distinct, places = np.unique(states, return_inverse=True)
        groups: Ints = self._centres.query(self._encoded.places[distinct])[1]
        return (groups[places] * self._encoded.actions + actions).astype(np.int32)


def misfit(
    sample: Sample, groups: Groups, errors: Floats, first: Choices, ahead: Choices
) -> Misfit:
    """`errors` has each row's target less its value. `ahead` is for the rows that go on."""
    log, rows = sample.encoded.log, sample.rows
    following = np.zeros(len(rows), np.int32)
    following[sample.going_on] = groups.pairs(*ahead)
    chain = replace(  # a pair is a state here, with one way on
        log,
        states=Labels(range(groups.pair_count)),
        actions=Labels(range(1)),
        state=groups.pairs(log.state[rows], log.action[rows]),
        action=np.zeros(len(rows), np.int32),
        reward=errors,
        next_state=following,
        terminated=~sample.going_on,
    )
    counted = evidence.count(chain, np.zeros(len(rows), bool)).whole
    starts = groups.pairs(*first)
    start = np.bincount(starts, minlength=len(counted.rows)) / len(starts)
    total = Estimate(counted, counted.usual_shares(), start, sample.gamma)
    variances = counted.variances(counted.targets(sample.gamma, total.values))
    variance = float((total.row_weights**2 * counted.rows * variances).sum())
    return Misfit(total.values[starts], variance, total.unmeasured)
