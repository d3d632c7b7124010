import numpy as np
import polars as pl
import pytest

import qlearn as ql


def solved(states, **options):
    """Its best action in the n-th state is n % 3, or with one step left (n + 1) % 3."""
    count = len(states) + 1
    chances, rewards = np.zeros((count, 3, count)), np.zeros((count, 3))
    for n in range(count - 1):
        chances[n, :, n], rewards[n, (n + 1) % 3] = 1, 0.1
        chances[n, n % 3] = np.arange(count) == count - 1
    chances[-1, :, -1], rewards[-1] = 1, 1
    labels = range(5, 5 + count) if isinstance(states, range) else [*states, "paradise"]
    return ql.solve(
        ql.MDP.from_arrays(chances, rewards, gamma=0.9, states=labels), **options
    ).policy


@pytest.mark.parametrize("states", [range(5, 45), [7, -3, 2**40, 0], ["a", "007", "7", "b"]])
def test_a_batch_is_answered_as_its_states_are(states):
    policy, places = (
        solved(states, horizon=5),
        np.random.default_rng(0).integers(len(states), size=99),
    )
    cases = pl.DataFrame({"state": [states[n] for n in places]})
    for steps_left, expected in ((None, places % 3), (1, (places + 1) % 3)) * 2:
        assert policy.act(cases, steps_left=steps_left) == expected.tolist()
        assert [policy.act(x, steps_left=steps_left) for x in cases["state"]] == expected.tolist()


def test_unknown_states_in_a_batch():
    policy, cases = solved(range(5, 9)), {"state": np.array([6, 4, 5, 10, -1])}
    assert policy.act(cases, default="ask") == [1, "ask", 0, "ask", "ask"]
    assert policy.act(4, default="ask") == "ask"
    with pytest.raises(ql.UnknownStateError, match="never saw state 4"):
        policy.act(4)
    with pytest.raises(ql.UnknownStateError, match=r"row 2.*never saw state 4"):
        policy.act({"state": [6, 4]})
    with pytest.raises(ql.QlearnError, match=r"row 2.*empty"):
        policy.act(pl.DataFrame({"state": [6, None]}))
