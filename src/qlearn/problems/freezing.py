"""Copying a problem, and what goes with it, so that later edits to the user's code or data change
no result."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.simulator import Simulator
from qlearn.usercode.snapshots import Copy, copy_of


def frozen(thing: Any, problem: Problem | None, *shared: Any) -> Copy:
    """`thing` may hold the problem. Its copy has the same states and actions, and shares a model's
    arrays and the `shared` objects."""
    return copy_of(thing, [*shared, *(() if problem is None else _shared(problem.rules))])


def _shared(problem: Problem) -> Iterator[Any]:
    yield from (problem.states, problem.actions, getattr(problem, "_draws", None))
    examples = [*problem.actions, *(problem.states or ())[:1]]
    if isinstance(problem, MDP):
        code = "after", "features", "draw"
        yield from (value for name, value in vars(problem).items() if name not in code)
    elif isinstance(problem, Simulator):
        with contextlib.suppress(Exception):  # a real run will meet the error, and report it
            examples.append(problem.example)
    yield from _classes_in(examples)


def _classes_in(labels: Any) -> Iterator[type]:
    for label in labels:
        yield type(label)
        if isinstance(label, tuple | list | frozenset):
            yield from _classes_in(label)
        elif dataclasses.is_dataclass(label):
            yield from _classes_in(getattr(label, x.name) for x in dataclasses.fields(label))
