"""Walks over a model's graph that SciPy does not offer, or only slowly."""

from qlearn.engine.arrays import Bools, Floats, Ints, at, wide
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
    """Breadth-first order against the arrows: from the first seeds together, then from each
    other."""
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
def count_steps(
    starts: Ints, pairs: Ints, neighbours: Ints, allowed: Bools, steps: Floats, queue: Ints
) -> None:
    """Breadth first from the nodes whose `steps` are 0; the others' begin at inf. A node's entries
    each lead to a neighbour, if their pair is allowed."""
    head = tail = 0
    for node in range(len(steps)):
        queue[tail] = node
        tail += steps[node] == 0
    while head < tail:
        node, head = wide(queue[head]), head + 1
        for entry in range(starts[node], starts[node + 1]):
            if allowed[pairs[entry]] and steps[neighbours[entry]] > steps[node] + 1:
                steps[neighbours[entry]], queue[tail] = steps[node] + 1, neighbours[entry]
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
    """Disallow every pair that may lead to a `lost` state. A state with no pair `left` is lost
    too."""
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


@kernel
def reorder(model: Model, order: Ints, places: Ints, copy: Model) -> None:
    """Copy the rows of the states in `order`, with each successor renumbered by `places`."""
    filled = 0
    for place in range(len(order)):
        for action in range(model.actions):
            old, new = at(order[place] * model.actions + action), at(place * model.actions + action)
            copy.starts[new], copy.rewards[new] = filled, model.rewards[old]
            for entry in range(at(model.starts[old]), at(model.starts[old + at(1)])):
                copy.successors[at(filled)] = places[model.successors[entry]]
                copy.probabilities[at(filled)] = model.probabilities[entry]
                filled += 1
    copy.starts[len(copy.rewards)] = filled


@kernel
def bandwidth(model: Model, limit: int) -> int:
    """How far apart a state and a successor can be in number; past `limit`, the search stops."""
    states, widest = len(model.terminal), 0
    for state in range(states):
        for entry in range(
            model.starts[state * model.actions], model.starts[(state + 1) * model.actions]
        ):
            successor = wide(model.successors[entry])
            widest = max(widest, abs(successor - state) if successor < states else 0)
        if widest > limit:
            break
    return widest


@kernel
def fill_band(chain: Model, gamma: float, end_value: float, band: Floats, totals: Floats) -> None:
    """The chain's equations in LAPACK's banded layout. `band` must hold the identity matrix."""
    states, middle = len(chain.terminal), len(band) // 2
    for state in range(states):
        if not chain.terminal[state]:
            totals[state] = chain.rewards[state]
            for entry in range(chain.starts[state], chain.starts[state + 1]):
                successor, weight = (
                    wide(chain.successors[entry]),
                    gamma * chain.probabilities[entry],
                )
                if successor == states:
                    totals[state] += weight * end_value
                else:
                    band[middle + state - successor, successor] -= weight
