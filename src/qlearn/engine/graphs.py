"""Walks over a model's graph that SciPy does not offer, or not within a large model's memory."""

from qlearn.engine.arrays import Bools, Ints, wide
from qlearn.engine.bellman import Model
from qlearn.engine.compiler import kernel


@kernel
def list_predecessors(model: Model, ends: Ints, latest: Ints, predecessors: Ints) -> None:
    """Two passes of a counting sort. With no room for `predecessors`, count them into `ends`.

    Then, given the counts' running sum, fill them in, which turns `ends` into starts.
    `latest` must begin at −1.
    """
    for state in range(len(model.terminal)):
        if model.terminal[state]:
            continue
        for entry in range(
            model.starts[state * model.actions], model.starts[(state + 1) * model.actions]
        ):
            successor = model.successors[entry]
            if latest[successor] != state:
                latest[successor] = state
                if len(predecessors) == 0:
                    ends[successor] += 1
                else:
                    ends[successor] -= 1
                    predecessors[ends[successor]] = state


@kernel
def spread_backward(
    seeds: Ints, together: int, starts: Ints, predecessors: Ints, seen: Bools, order: Ints
) -> None:
    """Breadth-first order against the arrows: from the first seeds together, then from each other."""
    head = tail = 0
    for place in range(len(seeds)):
        if not seen[seeds[place]]:
            seen[seeds[place]], order[tail] = True, seeds[place]
            tail += 1
        while head < tail and place + 1 >= together:
            state = order[head]
            head += 1
            for entry in range(starts[state], starts[state + 1]):
                if not seen[predecessors[entry]]:
                    seen[predecessors[entry]], order[tail] = True, predecessors[entry]
                    tail += 1


@kernel
def abandon(
    lost: Ints,
    lost_count: int,
    starts: Ints,
    pairs_into: Ints,
    actions: int,
    allowed: Bools,
    left: Ints,
) -> None:
    """Disallow every pair that may lead to a `lost` state. A state with no pair `left` is lost too."""
    while lost_count > 0:
        lost_count -= 1
        state = lost[lost_count]
        for entry in range(starts[state], starts[state + 1]):
            pair = wide(pairs_into[entry])
            if allowed[pair]:
                allowed[pair] = False
                left[pair // actions] -= 1
                if left[pair // actions] == 0:
                    lost[lost_count] = pair // actions
                    lost_count += 1
