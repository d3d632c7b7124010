"""A sample's value, score, reward per step and gain, each with its interval.

A sample's rewards say more about its tails than its totals do: a loss met late in one episode,
where it hardly counted, could have come at the start of the next.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from qlearn.engine.arrays import Floats, Records
from qlearn.engine.rollouts import WARM_UP_PARTS, warm_up_and_midway
from qlearn.planning.intervals import Tail, is_constant, margin, tail_index
from qlearn.planning.sampled import Sample

_UNSEEN = -math.log(0.025)
"""Divided by n, the upper limit for the chance of what n episodes never showed."""
_SLIGHT_WEIGHT = 1e-3
_FEW, _DRIFT_LEVEL = 10, 0.02


class Estimate(NamedTuple):
    mean: float
    episodes: int
    below: float = 0.0
    above: float = 0.0
    """How far sampling error may reach on each side."""
    rest: tuple[float, float] = 0.0, 0.0
    """The least and the most that the steps after a cut-off could add."""
    constant: bool = False
    """Every episode gave the same, though random numbers were drawn."""
    heavy: bool = False
    """A tail seems to have no variance."""
    rare: int = 0
    """If a few episodes hold an outcome far from all others, how many."""

    @property
    def interval(self) -> tuple[float, float]:
        if not math.isfinite(self.mean):
            return self.mean, self.mean
        return self.mean - self.below + self.rest[0], self.mean + self.above + self.rest[1]


class _Shocks(NamedTuple):
    """By episode, how far its least reward fell below the usual and its greatest rose above it."""

    falls: Floats
    rises: Floats
    exposure: float
    """The share of the steps played in which a reward counts about in full."""
    weight: float = 1.0
    """What such a reward adds to an observation."""


def _extremes(sample: Sample, steps: int) -> tuple[Floats, Floats]:
    """Each episode's least and greatest reward, less the mean reward. What every episode that was
    followed past `steps` meets, and no other does, comes only later than that."""
    records = sample.records
    usual = records["total"].sum() / sample.steps
    sides = usual - records["least_reward"], records["greatest_reward"] - usual
    late = records["length"] > steps
    if late.any() and not late.all():
        for side in sides:
            if side[late].min() >= side[late].max() / 2:
                side[late] = np.minimum(side[late], side[~late].max())
    return sides


def _exposure(sample: Sample, steps: float) -> float:
    return float(np.minimum(sample.records["length"], steps).sum() / sample.steps)


def _side(deviations: Floats, sizes: Floats, shocks: _Shocks, summed: bool) -> tuple[Tail, int]:
    """One tail, and in how many episodes the largest rewards on that side came."""
    largest = float(sizes.max())
    count = int(np.count_nonzero(sizes >= largest / 2)) if largest > 0 else len(sizes)
    index, reach = tail_index(sizes), 0.0
    if summed:  # an undiscounted sum can also get a heavy tail from the episodes' lengths
        index = max(index, tail_index(deviations))
    # A reward that nearly all episodes meet has its set time, such as the goal's.
    if count < 0.9 * len(sizes) and count * shocks.exposure < _FEW:
        # The nth largest counts in full if it may be expected twice in the steps that matter.
        ranked = np.sort(sizes[sizes > 0])[::-1]
        expected = (np.arange(1, len(ranked) + 1) + _UNSEEN) * shocks.exposure
        reach = shocks.weight * float((ranked * np.minimum(expected / 2, 1)).max())
    return Tail(reach, index), count


def _estimate(observations: Floats, shocks: _Shocks, summed: bool, scale: float = 0.0) -> Estimate:
    """`scale` is the size of an unseen outcome, if nothing else suggests one."""
    mean, count = float(observations.mean()), len(observations)
    deviations = observations - mean
    low, falls = _side(-deviations, shocks.falls, shocks, summed)
    high, rises = _side(deviations, shocks.rises, shocks, summed)
    below, above = margin(-deviations, low), margin(deviations, high)
    if constant := count > 1 and is_constant(observations):
        unseen = (abs(mean) or scale or 1.0) * _UNSEEN / count
        below, above = max(below, unseen), max(above, unseen)
    rare = [n for n in (falls, rises) if n < _FEW and _FEW * n <= len(shocks.falls)]
    heavy = low.shape + high.shape > 0
    return Estimate(mean, count, below, above, (0.0, 0.0), constant, heavy, min(rare, default=0))


def _rest(sample: Sample, records: Records, weights: Floats) -> tuple[float, float]:
    """Bounds on what is still to come, if rewards stay in the range that they have had. `weights`
    has the total weight of each episode's remaining steps."""
    if (remaining := float(weights.mean())) == 0:
        return 0.0, 0.0
    least, greatest = float(records["least_reward"].min()), float(records["greatest_reward"].max())
    if least == greatest == 0:
        return (0.0, 0.0) if sample.cycle is not None else (-remaining, remaining)
    return least * remaining if least < 0 else 0.0, greatest * remaining if greatest > 0 else 0.0


def growth_of(sample: Sample) -> float:
    """The usual last reward, if rewards grow about as fast as the discount shrinks them; else 0."""
    records, gamma = sample.valued, sample.problem.gamma
    cut = records[~records["terminated"] & ~records["truncated"]]
    if len(cut := cut[cut["length"] == cut["length"].min(initial=2**62)]) == 0 or gamma == 1:
        return 0.0
    last = float(np.median(cut["last_reward"]))
    small = np.median(np.minimum(np.abs(cut["least_reward"]), np.abs(cut["greatest_reward"])))
    to_come = abs(last) * float(cut["weight"][0]) / (1 - gamma)
    matters = to_come > _SLIGHT_WEIGHT * np.abs(cut["value"]).mean()
    return last if sample.plan.horizon is None and matters and abs(last) > 100 * small else 0.0


def _value_rest(sample: Sample, records: Records) -> tuple[float, float]:
    gamma, horizon = sample.problem.gamma, sample.plan.horizon or math.inf
    counted = np.minimum(records["length"], sample.value_steps)
    weights = np.where(records["terminated"] | (counted >= horizon), 0.0, gamma**counted)
    if weights.max() > _SLIGHT_WEIGHT or gamma == 1:
        steps = np.minimum(horizon - counted, math.inf if gamma == 1 else 1 / (1 - gamma))
        return _rest(sample, records, np.where(weights > 0, steps, 0.0) * weights)
    if growth := growth_of(sample):
        return _open_toward(growth)
    # Here the worst case, the largest reward at every step, would widen the interval for nothing.
    latest = np.median(np.abs(records["last_reward"][weights > 0])) if weights.any() else 0.0
    pace = np.abs(records["total"] / records["length"]).max()
    pace = max(pace, latest) if records["length"].max() == sample.value_steps else pace
    slack = 2 * float(weights.mean() * pace) / (1 - gamma)
    return -slack, slack


def _cycled(sample: Sample, total: float) -> Estimate | None:
    """The true undiscounted total of an episode that repeats itself for ever, if it has one."""
    if (cycle := sample.cycle) is None:
        return None
    if not cycle.any():
        return Estimate(total, len(sample.whole))
    if abs(cycle.sum()) > 1e-9 * np.abs(cycle).sum():
        return Estimate(math.copysign(math.inf, cycle.sum()), len(sample.whole))
    return None


def _totals(sample: Sample, totals: Floats, steps: int, window: float, summed: bool) -> Estimate:
    if sample.deterministic:
        return Estimate(float(totals[0]), len(totals))
    shocks = _Shocks(*_extremes(sample, steps), _exposure(sample, window))
    found, records = _estimate(totals, shocks, summed), sample.records
    # A few episodes can give a margin that reaches past 0, though every reward had one sign.
    if records["least_reward"].min() > 0:
        return found._replace(below=min(found.below, found.mean))
    if records["greatest_reward"].max() < 0:
        return found._replace(above=min(found.above, -found.mean))
    return found


def _window(sample: Sample) -> float:
    gamma = sample.problem.gamma
    return min(sample.value_steps, math.inf if gamma == 1 else 1 / (1 - gamma))


def value_of(sample: Sample) -> Estimate:
    records, summed = sample.valued, sample.problem.gamma == 1
    if summed and (known := _cycled(sample, float(records["value"][0]))):
        return known
    found = _totals(sample, records["value"], sample.value_steps, _window(sample), summed)
    return found._replace(rest=_value_rest(sample, records))


def score_of(sample: Sample) -> Estimate:
    records, steps = sample.scored, sample.score_steps
    if sample.limit < math.inf:
        return _totals(sample, records["score"], steps, steps, True)
    if known := _cycled(sample, float(records["score"][0])):
        return known
    weights = np.where(records["terminated"] | records["truncated"], 0.0, math.inf)
    found = _totals(sample, records["score"], steps, steps, True)
    return found._replace(rest=_rest(sample, records, weights))


def rate_of(sample: Sample) -> Estimate:
    """The reward per step: after a warm-up if the problem is endless, and else over episodes."""
    records = sample.scored
    totals, lengths = records["score"], np.minimum(records["length"], sample.score_steps)
    if sample.endless:
        if sample.cycle is not None:
            return Estimate(float(sample.cycle.mean()), len(records))
        totals, lengths = totals - records["warm_up_total"], lengths - lengths // WARM_UP_PARTS
    rate, length = float(totals.sum() / lengths.sum()), float(lengths.mean())
    if sample.deterministic:
        # With no sampling error to hide it, what is left of the start shows.
        spread = float(records["greatest_reward"][0] - records["least_reward"][0])
        drift = abs(rate - float(records["score"][0] / records["length"][0])) + spread / length
        error = drift if sample.endless else 0.0
        return Estimate(rate, len(records), error, error, _drift(records) if error else (0.0, 0.0))
    exposure = float(lengths.sum() / sample.steps)
    shocks = _Shocks(*_extremes(sample, sample.score_steps), exposure, 1 / length)
    # The delta method makes a ratio of two means one mean.
    found = _estimate(rate + (totals - rate * lengths) / length, shocks, False)
    return found._replace(rest=_drift(records)) if sample.endless else found


def _drift(records: Records) -> tuple[float, float]:
    """If the halves of the runs differ, by a paired t-test and by more than 1%, the long run lies
    further on by an unknown amount."""
    last = int(records["length"].max())
    warm_up, midway = warm_up_and_midway(last)
    if midway == warm_up:
        return 0.0, 0.0
    first = (records["midway_total"] - records["warm_up_total"]) / (midway - warm_up)
    changes = (records["score"] - records["midway_total"]) / (last - midway) - first
    count, change = len(changes), float(changes.mean())
    error = changes.std(ddof=1) / math.sqrt(count) if count > 1 else math.inf
    cycle = np.ptp([records["least_reward"], records["greatest_reward"]]) / (last - midway)
    noise = special.stdtrit(max(count - 1, 1), 1 - _DRIFT_LEVEL / 2) * error
    if not abs(change) > max(noise, 2 * cycle, 0.01 * abs(first.mean())):
        return 0.0, 0.0
    return _open_toward(change)


def _open_toward(direction: float) -> tuple[float, float]:
    return (0.0, math.inf) if direction > 0 else (-math.inf, 0.0)


def _unshared_extremes(own: Sample, baseline: Sample) -> tuple[Floats, Floats]:
    """As `_extremes`, for a gain. A reward that both policies meet in an episode cancels."""
    first, second = own.valued, baseline.valued
    gaps = [first[name] - second[name] for name in ("least_reward", "greatest_reward")]
    sides = -np.minimum(*gaps), np.maximum(*gaps)
    # Where the baseline was not followed as far, a reward counts by how far it passes any of its.
    further = first["length"] > own.value_steps
    mine, theirs = (_extremes(x, own.value_steps) for x in (own, baseline))
    for side, sizes, others in zip(sides, mine, theirs, strict=True):
        side[further] = sizes[: len(first)][further] - others.max()
    return sides


def gain_of(own: Sample, baseline: Sample) -> Estimate:
    """From the differences between episodes that had the same seed."""
    mine, theirs = value_of(own), value_of(baseline)
    first, second = own.valued, baseline.valued
    rest = mine.rest[0] - theirs.rest[1], mine.rest[1] - theirs.rest[0]
    gain = mine.mean - theirs.mean
    if (own.deterministic and baseline.deterministic) or not math.isfinite(gain):
        return Estimate(gain, len(first), rest=rest)
    differences = first["value"] - second["value"]
    shocks = _Shocks(*_unshared_extremes(own, baseline), _exposure(own, _window(own)))
    found = _estimate(differences, shocks, own.problem.gamma == 1, abs(mine.mean))
    return found._replace(rest=rest)
