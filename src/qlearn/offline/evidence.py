"""A log's rows, split in two and counted by outcome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qlearn.engine import tally
from qlearn.engine.arrays import Bools, Floats, Ints
from qlearn.engine.grouping import compact
from qlearn.engine.randomness import WORLD, scramble, stream
from qlearn.engine.threads import in_slices
from qlearn.offline.logs import Log
from qlearn.planning.counted import Counts
from qlearn.planning.moments import merged

FEWEST_EPISODES = 40
"""With fewer episodes than this, rows are held out instead of whole episodes."""

FEWEST_ROWS_TO_SPLIT = 20

NO_ENDING = (
    "No episode in the log ends, so with gamma = 1 values have no limit. Use a gamma below 1."
)


def hold_out(log: Log, seed: int, share: float | None = None) -> Bools:
    """About a `share` of the rows, chosen without a look at what came of them. By default it is
    half, of each pair's rows if episodes are few."""
    rng = stream(seed, WORLD)
    if (
        log.first_rows is not None
        and log.episode_keys is not None
        and len(log.first_rows) >= FEWEST_EPISODES
    ):
        draws = scramble(log.episode_keys.astype(np.uint64) + rng.word)
        held = draws >= np.uint64(min(2**64 - 1, int((1 - (share or 0.5)) * 2**64)))
        if share is None or not held.all():
            return np.repeat(held, np.diff(log.first_rows, append=len(log)))
    if share is not None:
        return np.random.default_rng(seed).permutation(len(log)) < share * len(log)
    held_out = np.zeros(len(log), bool)
    waiting = np.full(len(log.states) * len(log.actions), -1, np.int8)
    tally.deal(log.state.astype(np.int64) * len(log.actions) + log.action, waiting, rng, held_out)
    return held_out


@dataclass(frozen=True, eq=False)
class Evidence:
    """Counts over the log's states and a last, unknown one, for wherever it cannot say."""

    counts: Counts
    rows: Floats
    """States × actions."""
    inflation: Floats
    """By pair: how much more uncertain its next state is than its number of rows suggests."""

    def usual_shares(self) -> Floats:
        """The logged behaviour: each action's share of its state's rows."""
        shares: Floats = self.rows / np.maximum(self.rows.sum(axis=1, keepdims=True), 1)
        return shares

    def targets(self, gamma: float, values: Floats) -> Floats:
        """For each outcome: its reward, plus the discounted value of where it leads."""
        targets: Floats = self.counts.rewards + gamma * values[self.counts.successors]
        return targets

    def means(self, targets: Floats) -> Floats:
        """By pair, as states × actions; 0 where there are no rows."""
        totals = self.counts.pair_totals(self.counts.counts * targets).reshape(self.rows.shape)
        return totals / np.maximum(self.rows, 1)

    def variances(self, targets: Floats) -> Floats:
        """Of one row's target, by pair. A few rows can agree by luck, so each pair also gets one
        imagined row as noisy as the log is on average."""
        counts = self.counts
        deviations = targets - self.means(targets).ravel()[counts.pairs]
        scatter = (
            counts.pair_totals(counts.counts * deviations**2 + counts.scatter) * self.inflation
        )
        freedom = np.maximum(self.rows - 1, 0)
        typical = scatter.sum() / freedom.sum() if freedom.any() else targets.var()
        variances: Floats = (scatter.reshape(self.rows.shape) + typical) / (freedom + 1)
        return variances


class Halves(NamedTuple):
    choosing: Evidence
    held_out: Evidence
    whole: Evidence


def count(log: Log, held_out: Bools) -> Halves:
    states, actions = len(log.states) + 1, len(log.actions)
    width = states + 1
    keys = np.empty(len(log), np.int64)
    columns = log.state, log.action, log.next_state, log.terminated
    in_slices(tally.outcome_keys, len(log), len(log), *columns, states, actions, keys)
    distinct, cells = compact(keys, states * actions * width)
    sums = np.zeros((2, len(distinct), 3))
    tally.tally(cells.astype(np.int32, copy=False), held_out, np.require(log.reward, float), sums)
    pairs, successors = np.divmod(distinct.astype(np.int64), width)
    halves = sums[0].T.copy(), sums[1].T.copy()
    return Halves(
        *(_evidence(states, actions, pairs, successors, x) for x in (*halves, merged(*halves)))
    )


def _evidence(states: int, actions: int, pairs: Ints, successors: Ints, stats: Floats) -> Evidence:
    """A row that was cut off counts as its reward and a survival: it is shared out among the next
    states that its pair's other rows show. If they show none, it leads to the unknown state."""
    size, inflation = states * actions, np.ones(states * actions)
    cut, kept = successors == states - 1, stats[0] > 0
    if cut.any():
        by_pair, seen = np.zeros((3, size)), successors < states - 1
        by_pair[:, pairs[cut]] = stats[:, cut]
        located = np.bincount(pairs[seen], stats[0, seen], size)
        share = np.where(seen, stats[0] / np.maximum(located[pairs], 1), 0.0)
        extra = by_pair[:, pairs]
        stats = merged(stats, np.array([extra[0] * share, extra[1], extra[2] * share]))
        kept &= ~(cut & (located[pairs] > 0))
        inflation += by_pair[0] / np.maximum(located, 1) * (located > 0)
    counts = Counts(states, actions, pairs[kept], successors[kept], *(x[kept] for x in stats))
    rows = counts.pair_totals(counts.counts).round().reshape(states, actions)
    return Evidence(counts, rows, inflation)
