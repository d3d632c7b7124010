"""A snapshot behaves as its original did when it was taken."""

import dataclasses
import enum
import functools
import socket
import types
import typing

import gymnasium
import numpy as np
import pytest

from qlearn.problems.digests import digest
from qlearn.usercode.snapshots import NotCopyableError, copy_of, snapshot

RATE, TABLE = 1, {"rate": 1}
settings = types.ModuleType("settings")
settings.rate = 1


class Base:
    rate = 1

    def scaled(self):
        return self.rate * RATE


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    parts: list = dataclasses.field(default_factory=list)


class Derived(Base):
    @property
    def total(self):
        return super().scaled() + len(Point().parts)

    @functools.cached_property
    def once(self):
        return RATE

    @staticmethod
    def plain():
        return RATE


@functools.cache
def countdown(n):
    return countdown(n - 1) if n else RATE


INSTANCE = Derived()


@pytest.mark.parametrize(
    "read",
    [
        lambda: RATE,
        lambda: TABLE["rate"],
        lambda: settings.rate,
        lambda: INSTANCE.total,
        lambda: Derived().once,
        lambda: Derived.plain(),
        lambda: Base.rate,
        INSTANCE.scaled,
        functools.partial(lambda table: table["rate"], TABLE),
        lambda: countdown(3),
    ],
)
def test_later_edits_do_not_reach_the_copy(read, monkeypatch):
    copied, before = snapshot(read), digest(read)
    monkeypatch.setitem(globals(), "RATE", 2)
    monkeypatch.setitem(TABLE, "rate", 2)
    for owner in (settings, Base):
        monkeypatch.setattr(owner, "rate", 2)
    assert digest(copied) == before
    assert (copied(), read() > 1) == (1, True)


def test_what_was_shared_inside_stays_shared():
    count, memory = 0, np.zeros(4)
    view = memory[1::2]

    def add():
        nonlocal count
        count += 1
        view[1] += 1

    copied_add, copied_read = snapshot((add, lambda: (count, memory[3])))
    copied_add()
    assert (copied_read(), count, memory[3]) == ((1, 1), 0, 0)


def test_states_stay_equal_and_their_methods_are_reported():
    Mode = enum.Enum("Mode", "on off")

    class Plain(typing.NamedTuple):
        x: int

    class Clever(typing.NamedTuple):
        x: int

        def cost(self):
            return RATE

    taken = copy_of([Mode.on, Mode, Plain(1), Clever(1), Point], shared=[Point])
    assert taken.value == [Mode.on, Mode, Plain(1), Clever(1), Point]
    assert taken.live == [Clever]


class Engine(gymnasium.Env, gymnasium.utils.EzPickle):
    def __init__(self, native):
        gymnasium.utils.EzPickle.__init__(self, native)
        self.handle, self.gravity = (x for x in ()) if native else None, 10


@pytest.mark.parametrize("native", [False, True])
def test_an_environment_keeps_attributes_set_after_it_was_made(native):
    env = Engine(native)
    env.gravity = 3
    copied = snapshot(env)
    assert copied.gravity == 3
    assert (copied.handle is not env.handle) == native


def test_what_cannot_be_copied_is_named():
    with socket.socket() as unconnected, pytest.raises(NotCopyableError, match="socket"):
        snapshot(lambda: unconnected)
