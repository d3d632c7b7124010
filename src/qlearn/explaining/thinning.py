"""Which steps of a long run a page has room for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qlearn.engine.arrays import Ints

_SMALLEST_SHARE = 8
"""In a thinned run, no episode takes more than one part in so many of the room."""

_USUAL_SHARE_OF_BOUND = 0.3
"""Steps keep changing the same few values, so a gap needs far fewer writes than it might."""


class Bulk(NamedTuple):
    """What a run would take up. The unit is one plain update."""

    lengths: Ints
    per_step: float
    per_skipped_step: float
    per_gap: float
    """Two bounds, for the values that changed while the page was not looking."""


class Stretch(NamedTuple):
    episode: int
    began: int
    """The run's steps before this episode."""
    first: int
    stop: int


class Selection(NamedTuple):
    episodes: Ints
    longest: int
    """A longer episode loses its middle."""

    def stretches(self, lengths: Ints) -> list[Stretch]:
        began, head, found = np.cumsum(lengths) - lengths, self.longest // 2, []
        for episode in self.episodes[self.episodes < len(lengths)].tolist():
            length = int(lengths[episode])
            cut = [(0, head), (length - self.longest + head, length)]
            parts = [(0, length)] if length <= self.longest else cut
            found += [Stretch(episode, int(began[episode]), *part) for part in parts]
        return found

    def cuts(self, lengths: Ints) -> int:
        """How many episodes lose their middle."""
        return int((lengths[self.episodes[self.episodes < len(lengths)]] > self.longest).sum())

    def size(self, bulk: Bulk) -> float:
        episodes = self.episodes[self.episodes < len(bulk.lengths)]
        gaps = np.count_nonzero(np.diff(episodes) > 1) + self.cuts(bulk.lengths)
        kept = int(np.minimum(bulk.lengths[episodes], self.longest).sum())
        skipped = int(bulk.lengths.sum()) - kept
        missed = min(int(gaps) * bulk.per_gap, skipped * bulk.per_skipped_step)
        return kept * bulk.per_step + _USUAL_SHARE_OF_BOUND * missed


def spread(total: int, count: int) -> Ints:
    """About `count` of range(total), with both ends. Closest at first, when most is learned."""
    if count >= total:
        return np.arange(total)
    spaced = np.arange(count) + (total - count) * np.linspace(0, 1, count) ** 3
    return np.unique(spaced.round().astype(np.int64))


def select(bulks: Sequence[Bulk], room: int) -> Selection:
    """The same episodes for every agent, and always each one's first and last."""
    totals = [len(bulk.lengths) for bulk in bulks]
    total, lasts = max(totals), np.array(totals) - 1
    selection = Selection(np.arange(total), max(int(bulk.lengths.max()) for bulk in bulks))
    share = room / min(total, _SMALLEST_SHARE) / sum(bulk.per_step for bulk in bulks)
    count = min(total, room)
    while sum(map(selection.size, bulks)) > room and count > 0:
        selection = Selection(np.union1d(spread(total, count), lasts), max(2, int(share)))
        count = int(0.95 * count) if count > 2 else 0
    return selection
