"""Putting a log's rows in order, and finding its episodes and what followed each row."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from qlearn.engine.arrays import Bools, Ints
from qlearn.engine.grouping import grouped, look_up
from qlearn.files.columns import BLANK, Columns

_CHAINED_SHARE, _BROKEN_SHARE = 0.6, 0.02
_NEWEST_FIRST = "If the newest rows come first, add a time column"


class Sequencing:
    """Its arrays are in the order that things happened. Nothing links across an episode's end."""

    def __init__(
        self,
        read: Columns,
        state: Ints,
        next_state: Ints | None,
        terminated: Bools,
        truncated: Bools,
    ) -> None:
        self._read = read
        episode = read.order_keys("episode") if "episode" in read else None
        time = read.order_keys("time") if "time" in read else None
        self._order = _chronology(episode, time)
        self.state, self.terminated = self.sorted(state), self.sorted(terminated)
        over = self.terminated | self.sorted(truncated)
        self.first_rows: Ints | None = None
        self.episode_keys: Ints | None = None

        last = over.copy()
        if episode is not None:
            episode = self.sorted(episode)
            same = episode[1:] == episode[:-1]
            last[:-1] |= ~same
        last[-1] = True
        if next_state is None:
            self._require_plain_order(same, over, time)
            self.next_state = np.where(last, BLANK, np.roll(self.state, -1))
        else:
            self.next_state = self.sorted(next_state)
            if (blank := (self.next_state == BLANK) & ~last).any():
                self._refuse(
                    blank.argmax(),
                    "next_state 0",
                    "the next state is empty, yet the episode goes on",
                )
            follows = self.next_state[:-1] == self.state[1:]
            if episode is None:
                chained = follows[~last[:-1]]
                if np.count_nonzero(chained) < _CHAINED_SHARE * len(chained):
                    return  # separate transitions in no order
                last[:-1] |= ~follows
            elif time is None:
                self._require_oldest_first(same, over, follows)

        begins = np.roll(last, 1)
        self.first_rows = np.flatnonzero(begins)
        self.episode_keys = (
            np.arange(len(self.first_rows)) if episode is None else episode[self.first_rows]
        )

    def sorted(self, column: NDArray[Any]) -> NDArray[Any]:
        return column if self._order is None else look_up(column, self._order)

    def _refuse(self, place: Any, key: str, complaint: str) -> None:
        self._read.refuse(place if self._order is None else self._order[place], key, complaint)

    def _require_plain_order(self, same: Bools, over: Bools, time: NDArray[Any] | None) -> None:
        """With no next_state column the order is all there is, so it must be beyond doubt."""
        if time is not None:
            time = self.sorted(time)
            if (tied := same & (time[1:] == time[:-1])).any():
                self._refuse(
                    tied.argmax() + 1,
                    "time",
                    "another row of this episode has the same time, so their order is unknown",
                )
            return
        if (continued := same & over[:-1]).any():
            self._refuse(
                continued.argmax() + 1,
                "episode",
                f"this episode has already ended. {_NEWEST_FIRST}",
            )
        if self._order is not None:
            tables = np.searchsorted(self._read.bounds, self._order, side="right")
            if (jumps := same & (np.diff(tables) != 0) & (np.diff(self._order) != 1)).any():
                self._refuse(
                    jumps.argmax() + 1,
                    "episode",
                    "an earlier table has this episode too. Add a time column if it is the same "
                    "one; if not, renumber it",
                )

    def _require_oldest_first(self, same: Bools, over: Bools, follows: Bools) -> None:
        """Out of order, the transitions would still be right, but not the episodes' starts."""
        going_on = same & ~over[:-1]
        broken = going_on & ~follows
        # An ending that opens its episode, above a row that leads into it, is the other sure sign.
        opening = np.append(True, ~same)[:-1] & ~over[1:]
        broken |= same & opening & over[:-1] & (self.next_state[1:] == self.state[:-1])
        if np.count_nonzero(broken) > _BROKEN_SHARE * np.count_nonzero(same):
            self._refuse(
                broken.argmax() + 1,
                "episode",
                "this row does not follow from its episode's previous one, so the episodes' "
                "starts are unknown. If the rows are not oldest first, add a time column, or map "
                "episode to nothing",
            )


def _chronology(episode: NDArray[Any] | None, time: NDArray[Any] | None) -> Ints | None:
    """The rows by episode and then time, or None if they already are."""
    keys = {name: key for name, key in (("episode", episode), ("time", time)) if key is not None}
    if not keys or _is_sorted(list(keys.values())):
        return None
    if time is not None and _is_sorted([key[::-1] for key in keys.values()]):
        return np.arange(len(time) - 1, -1, -1)
    if episode is not None:  # an export is usually in order of time, one way or the other
        if time is None or _is_sorted([time]):
            return grouped(episode)
        if _is_sorted([time[::-1]]):
            return len(time) - 1 - grouped(episode[::-1].copy())
    order: Ints = (
        pl.DataFrame(keys)
        .select(pl.arg_sort_by(list(keys), maintain_order=True))
        .to_series()
        .to_numpy()
    )
    return order.astype(np.int64)


def _is_sorted(keys: list[NDArray[Any]]) -> bool:
    first = keys[0]
    if not (first[1:] >= first[:-1]).all():
        return False
    return len(keys) == 1 or bool(((first[1:] > first[:-1]) | (keys[1][1:] >= keys[1][:-1])).all())
