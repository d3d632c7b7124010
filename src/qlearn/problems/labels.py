"""The user's own names for states and actions, and their places in arrays."""

import dataclasses
import enum
import functools
import itertools
import numbers
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlearn import checks
from qlearn.errors import QlearnError

Label = Any
MISSING = -1
PLAIN_NUMBERS = frozenset({int, float, bool})
PLAIN_PARTS = PLAIN_NUMBERS | {str}
"""The types that `plain` leaves as they are."""
_ADDRESS = " object at 0x"  # how an object prints that has no text of its own


class FrozenDict(dict[Any, Any]):
    """A dict as a label. Nothing changes it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def plain(label: Label, keys: bool = False) -> Label:
    """The label as text, numbers and tuples alone: its form in files, and a second way to find it.

    A dict becomes its values, in the order of its keys. That merges {"apple": 1} with {"pear": 1},
    so wherever the keys may vary, keep them with `keys`.
    """
    if type(label) in PLAIN_PARTS:
        return label
    if type(label) in (tuple, list) and PLAIN_PARTS.issuperset(map(type, label)):
        return tuple(label)
    if isinstance(label, enum.Enum):
        return plain(label.value) if isinstance(label, int | str) else label.name
    if isinstance(label, np.ndarray | np.generic):
        return plain(label.tolist(), keys)
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, tuple | list):
        return tuple([plain(part, keys) for part in label])
    if isinstance(label, Mapping):
        if keys:
            return FrozenDict({plain(key): plain(label[key], keys) for key in _sorted(label)})
        return tuple(plain(label[key]) for key in _sorted(label))
    if isinstance(label, frozenset | set):
        return tuple(sorted((plain(part, keys) for part in label), key=repr))
    if dataclasses.is_dataclass(label):
        return tuple(plain(getattr(label, x.name), keys) for x in dataclasses.fields(label))
    return str(label)


def _sorted(keys: Iterable[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        return sorted(keys, key=repr)


def to_json(label: Label) -> Any:
    """A plain label for a file. JSON's own objects would turn every key into text."""
    if isinstance(label, dict):
        return {"items": to_json(tuple(label.items()))}
    nested = isinstance(label, tuple) and not PLAIN_PARTS.issuperset(map(type, label))
    return tuple(map(to_json, label)) if nested else label


def from_json(stored: Any) -> Label:
    if isinstance(stored, dict):
        return FrozenDict(from_json(stored["items"]))
    nested = isinstance(stored, list | tuple) and not PLAIN_PARTS.issuperset(map(type, stored))
    return tuple(map(from_json, stored)) if nested else plain(stored)


def is_reset_result(state: Any) -> bool:
    """Whether it looks like the (observation, info) that Gymnasium's `reset` returns."""
    return type(state) is tuple and len(state) == 2 and type(state[1]) is dict


def field_names(label: Label) -> tuple[str, ...] | None:
    """The names of a named tuple's or a data class's parts."""
    if dataclasses.is_dataclass(label):
        return tuple(field.name for field in dataclasses.fields(label))
    return getattr(label, "_fields", None)


class Labels(Sequence[Label]):
    """A sequence of distinct labels, in which `index` and `in` are fast."""

    def __init__(self, items: Iterable[Label], noun: str = "state") -> None:
        self._items: Sequence[Label] = items if isinstance(items, range) else tuple(items)
        self.noun = noun

    @classmethod
    def of(cls, given: object, noun: str) -> "Labels":
        """Check a user's count or sequence of labels."""
        if isinstance(given, numbers.Real):
            return cls(range(checks.whole(f"The number of {noun}s", given)), noun)
        if isinstance(given, str | set | frozenset) or not isinstance(given, Iterable):
            raise QlearnError(
                f"The {noun}s must be a count, or a list in a fixed order, not "
                f"{reprlib.repr(given)}."
            )
        labels = cls(given.tolist() if isinstance(given, np.ndarray) else given, noun)
        if not labels:
            raise QlearnError(f"There must be at least one {noun}.")
        if labels.as_range() is None and len(labels._places) < len(labels):
            twice = next(x for place, x in enumerate(labels) if labels._places[x] != place)
            raise QlearnError(f"The {noun} {twice!r} is listed twice.")
        return labels

    def as_range(self) -> range | None:
        return self._items if isinstance(self._items, range) else None

    @functools.cached_property
    def _places(self) -> dict[Label, int]:
        try:
            return {label: place for place, label in enumerate(self._items)}
        except TypeError as error:
            raise QlearnError(f"Each {self.noun} must be hashable ({error}): use tuples.") from None

    @functools.cached_property
    def _plain_places(self) -> dict[Label, int]:
        return {plain(label, keys=True): place for place, label in enumerate(self._items)}

    def find(self, label: Label) -> int:
        """The label's place, or MISSING."""
        items = self._items
        if isinstance(items, range):
            if type(label) is not int and type(label) is not np.int64:
                label = plain(label)
                if not isinstance(label, int | float) or label % 1 != 0:
                    return MISSING
            return items.index(int(label)) if int(label) in items else MISSING
        places = self._places
        try:
            return places[label]
        except (KeyError, TypeError):
            places = self._plain_places
        place = places.get(plain(label, keys=True), MISSING)
        return places.get(plain(label), MISSING) if place == MISSING else place

    def find_all(self, labels: Sequence[Label]) -> NDArray[np.int64]:
        """`find` for each, in bulk."""
        span = self.as_range()
        if span is None:
            quickly = map(self._places.get, labels, itertools.repeat(MISSING))
            places = np.fromiter(quickly, np.int64, len(labels))
        elif span.step == 1 and set(map(type, labels)) == {int} and max(map(abs, labels)) < 2**62:
            places = np.fromiter(labels, np.int64, len(labels)) - span.start
            return np.where((places >= 0) & (places < len(span)), places, MISSING)
        else:
            places = np.full(len(labels), MISSING)
        for missed in np.flatnonzero(places == MISSING).tolist():
            places[missed] = self.find(labels[missed])
        return places

    def find_written(self, label: Label) -> int:
        """`find`, also by the text that a file's cell holds for a tuple, or a number among
        words."""
        place = self.find(label)
        return (
            self._written_places.get(label, MISSING)
            if place == MISSING and isinstance(label, str)
            else place
        )

    @functools.cached_property
    def _written_places(self) -> dict[str, int]:
        return {str(label): place for label, place in self._plain_places.items()}

    def index(self, label: Label, *bounds: int) -> int:
        place = self.find(label)
        if place == MISSING:
            raise QlearnError(self.describe_missing(label))
        return place

    def describe_missing(self, label: Label) -> str:
        return f"There is no {self.noun} {reprlib.repr(label)}. The {self.noun}s are {self!r}."

    def parse(self, text: str) -> Label:
        """The label that a person means by typing `text`: `A2`, `328`, `14,10,0` or `gold,3`."""
        if self.find(text) != MISSING:
            return text
        literal = checks.literal(text)
        if self.find(literal) != MISSING or self.as_range() is not None:
            return literal
        parts = [part.strip() for part in text.strip("() ").split(",")]
        for label, place in self._plain_places.items():
            if isinstance(label, tuple | dict) and list(map(str, plain(label))) == parts:
                return self[place]
        return literal

    def __getitem__(self, place: Any) -> Any:
        return self._items[place]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._items)

    def __contains__(self, label: object) -> bool:
        return self.find(label) != MISSING

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Labels) and (other is self or self._items == other._items):
            return True
        if not isinstance(other, Sequence) or len(other) != len(self):
            return False
        return all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        shown = [repr(label) for label in self._items[:8]]
        if len(self) > 8:
            shown[5:] = ["…", f"{self[-1]!r} ({len(self):,} in all)"]
        return f"[{', '.join(shown)}]"

    def to_json(self) -> Any:
        if (span := self.as_range()) is not None:
            return {"range": [span.start, span.stop, span.step]}
        forms = list(self._plain_places)
        if len(forms) < len(self) or any(_ADDRESS in repr(x) for x in self[:100]):
            raise QlearnError(
                f"These {self.noun}s cannot be told apart in a file, which holds no code: "
                f"{self!r}. "
                "Use text, numbers, tuples, enums or data classes."
            )
        return list(map(to_json, forms))

    @classmethod
    def from_json(cls, stored: Any, noun: str) -> "Labels":
        if isinstance(stored, dict):
            return cls(range(*stored["range"]), noun)
        return cls(map(from_json, stored), noun)


def flattened(state: Label) -> tuple[Label, ...]:
    """The state's numbers and texts, however they were nested."""
    if type(state) is tuple and PLAIN_PARTS.issuperset(map(type, state)):
        return state
    return _flattened(plain(state))


def _flattened(state: Label) -> tuple[Label, ...]:
    if not isinstance(state, tuple):
        return (state,)
    return tuple(x for part in state for x in _flattened(part))


def part_names(state: Label, given: tuple[str, ...] | None = None) -> tuple[str, ...]:
    """A name for each entry of `flattened(state)`."""
    count = len(flattened(state))
    if given is not None and len(given) == count:
        return given
    if (fields := given or field_names(state)) and len(fields) == len(parts := plain(state)):
        named = zip(fields, parts, strict=True)
        return tuple(
            f"{name}_{n}" if isinstance(part, tuple) else name
            for name, part in named
            for n in range(len(_flattened(part)))
        )
    return ("state",) if count == 1 else tuple(f"state_{n}" for n in range(count))
