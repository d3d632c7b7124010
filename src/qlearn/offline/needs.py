"""Where more rows would help a fitted policy most."""

from typing import NamedTuple

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.assessment import Assessment
from qlearn.policies.value_table import UNKNOWN
from qlearn.problems.labels import Label, Labels

_MOST_NEEDS, _MOST_UNLEFT_STATES = 5, 2


class Need(NamedTuple):
    """Where more rows would help. `action` is None for a state that the log never left."""

    state: Label
    action: Label
    rows: int


def most_needed(
    assessment: Assessment, choices: Ints, states: Labels, actions: Labels
) -> list[Need]:
    """First the states that were entered and never left; then pairs, by what certainty would
    gain."""
    visits = (assessment.own.visits + assessment.logged.visits) / 2
    rows = assessment.logged.evidence.rows
    unleft = np.flatnonzero((choices == UNKNOWN)[:-1] & (visits[:-1] > 1e-3))
    unleft = unleft[np.argsort(-visits[unleft])][:_MOST_UNLEFT_STATES]
    needs = [Need(states[state], None, 0) for state in unleft]

    gains = visits[:, None] * _expected_improvements(assessment, choices)
    negligible = 1e-4 * max(abs(assessment.value), abs(assessment.logged_value))
    for pair in np.argsort(-gains, axis=None, kind="stable")[: _MOST_NEEDS - len(needs)]:
        state, rival = divmod(int(pair), len(actions))
        if gains[state, rival] > negligible:
            thinner = rival if rows[state, rival] <= rows[state, choices[state]] else choices[state]
            needs.append(Need(states[state], actions[thinner], int(rows[state, thinner])))
    return list(dict.fromkeys(needs))


def _expected_improvements(assessment: Assessment, choices: Ints) -> Floats:
    """For each logged action: the mean of how far it beats the chosen one, where it does."""
    own, whole = assessment.own, assessment.logged.evidence
    targets, chosen = whole.targets(own.gamma, own.values), (np.arange(len(choices)), choices)
    means, noise = whole.means(targets), whole.variances(targets) / np.maximum(whole.rows, 1)
    lead, spread = means - means[chosen][:, None], np.sqrt(noise + noise[chosen][:, None])
    z = (lead / np.maximum(spread, 1e-100)).clip(-30, 30)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    improvements: Floats = (lead * special.ndtr(z) + spread * density) * (whole.rows > 0)
    improvements[chosen] = 0
    return improvements
