"""What a tabular run's own experience shows, and what it cannot, in a practitioner's words."""

import numpy as np

from qlearn.engine.arrays import Bools, Ints
from qlearn.learning.settling import Verdict
from qlearn.policies.value_table import UNKNOWN
from qlearn.views import text

_RULE_OF_THREE = 3
"""An outcome that n tries never showed has a chance below 3/n, with 95% confidence."""

_IGNORED_SHARE = 0.05
_CONTRADICTING_SHARE = 0.1


def describe_verdict(verdict: Verdict | None) -> str:
    if verdict is None:
        return "too early to tell: no choice has been seen to matter for long enough"
    share = text.percent(verdict.share)
    if verdict.since is None:
        if verdict.share == np.inf:
            worth = "the outcomes seen so far leave the best value open"
        elif verdict.share > 1e-9:
            worth = (
                f"allowing for chance in the outcomes seen, another policy may be {share} better"
            )
        else:
            worth = "no other policy does better on the outcomes that this run saw"
    elif verdict.share == 0:
        worth = f"the policy has not changed in any way that matters since step {verdict.since:,}"
    else:
        worth = f"changes since step {verdict.since:,} are worth {share} of the value"
    if verdict.settled:
        return f"yes: {worth}"
    return f"no: {worth}" + ", but it stopped before that was confirmed" * (verdict.share < 0.001)


def describe_rarity(tries: int) -> str:
    """What so many tries can fail to show."""
    if tries < 2 * _RULE_OF_THREE:
        return "even a common outcome"
    return f"an outcome rarer than 1 in {float(f'{tries // _RULE_OF_THREE:.2g}'):,.0f}"


def describe_blind_spots(
    visits: Ints, choices: Ints, legal: Bools, steps: int, untried: int, max_steps: int | None
) -> str:
    """From the fewest tries in any state, apart from the states where it took the fewest steps."""
    totals = visits.sum(axis=1)
    order = np.argsort(totals, kind="stable")
    usual = order[np.cumsum(totals[order]) > _IGNORED_SHARE * totals.sum()]
    usual = usual[choices[usual] != UNKNOWN]
    if len(usual) == 0:
        return "anything: it has tried nothing yet"
    chosen = choices[usual, None] == np.arange(visits.shape[1])
    fewest = int(visits[usual][chosen].min())
    parts = [f"{describe_rarity(fewest)} of an action that the policy takes"]
    if (others := visits[usual][legal[usual] & ~chosen]).size:
        parts.append(f"{describe_rarity(int(others.min()))} of one that it passes over")
    if untried > 0:
        beyond = f"whatever lies beyond the {text.count(untried, 'pair')} that it never tried"
        limited = f" (the value counts what lies past {max_steps} steps, where training stopped)"
        parts.append(beyond + limited * (max_steps is not None))
    # Good and Turing's estimate of the chance that the next state is new.
    if (once := np.count_nonzero(totals == 1)) > 0:
        parts.append(f"states never met, which about 1 step in {round(steps / once):,} still finds")
    return "; ".join(parts)


def contradicts(learned: float, interval: tuple[float, float], scale: float, solved: bool) -> bool:
    """Whether a value that was learned lies far from the one that was measured. Unless it was
    `solved` for, it may well be the lower: exploring costs, and estimates lag."""
    low, high = interval
    width = high - low if np.isfinite(high - low) else 0.0
    margin = max(width / 2, _CONTRADICTING_SHARE * max(abs(learned), scale))
    too_low = learned < low - margin and (solved or low == np.inf)
    return bool(learned > high + margin or too_low)
