"""Models from arrays, functions, maps and tables."""

import tracemalloc

import naive
import numpy as np
import pytest
from scipy import sparse, stats

import qlearn as ql

ARRAYS = naive.random_arrays(0)
P, R = ARRAYS.P, ARRAYS.R
FULL_R = np.random.default_rng(1).normal(size=P.shape)
LAYOUTS = [
    lambda x: x,
    lambda x: x.tolist(),
    lambda x: sparse.csr_matrix(x.reshape(15, 5)),
    lambda x: sparse.coo_array(x.reshape(15, 5)),
    lambda x: x.transpose(1, 0, 2),
    lambda x: list(x),
    lambda x: list(x.transpose(1, 0, 2)),
    lambda x: [sparse.csc_array(m) for m in x.transpose(1, 0, 2)],
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_the_same_model(layout):
    for rewards, expected in ((R, R), (layout(FULL_R), (P * FULL_R).sum(axis=2))):
        truth = naive.Arrays(P, expected, np.ones((5, 3), bool), [], 0.9).best_of_all_policies()
        np.testing.assert_allclose(
            ql.solve(ql.MDP.from_arrays(layout(P), rewards, gamma=0.9)).v, truth
        )


CUBE = np.array([[[0.6, 0.4], [0.9, 0.1]], [[0, 1], [0.2, 0.8]]])
"""Action first."""
CUBE_R = np.array([[4, 9], [-1, 3]])
CUBE_FULL_R = np.repeat(CUBE_R.T[:, :, None], 2, axis=2)
CUBE_VALUES = pytest.approx([44.24, 39.15], abs=0.005)


def cube_values(P, R, **options):
    return ql.solve(ql.MDP.from_arrays(P, R, gamma=0.9, **options)).v


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.ndarray.tolist,
        list,
        lambda x: list(map(sparse.csr_array, x)),
        lambda x: sparse.coo_array(x.reshape(4, 2)),
    ],
)
@pytest.mark.parametrize(("layout", "axis"), [("action-first", 0), ("state-first", 1)])
def test_layout_orders_p_and_a_three_way_r(form, layout, axis):
    for rewards in (CUBE_R, form(CUBE_FULL_R.swapaxes(0, axis))):
        assert cube_values(form(CUBE.swapaxes(0, axis)), rewards, layout=layout) == CUBE_VALUES


@pytest.mark.parametrize(
    ("P", "R", "name"),
    [
        (CUBE, CUBE_R, "P"),
        (CUBE.tolist(), CUBE_R, "P"),
        ([tuple(matrix) for matrix in CUBE], CUBE_R, "P"),
        (list(CUBE), CUBE_FULL_R, "R"),
        (np.full((2, 2, 2), 0.5), CUBE_FULL_R.tolist(), "R"),
    ],
)
def test_two_readings_that_differ_are_not_guessed_at(P, R, name):
    with pytest.raises(ql.QlearnError, match=f'so {name} can.*"state-first".*"action-first"'):
        cube_values(P, R)


def test_layout_is_not_needed_where_there_is_one_reading():
    assert cube_values(list(CUBE), CUBE_R) == CUBE_VALUES
    assert cube_values(list(CUBE), list(CUBE_FULL_R)) == CUBE_VALUES
    to_first, rewards = np.tile([1, 0], (2, 2, 1)), np.ones((2, 2, 2))
    rewards[0, 1, 1] = 99  # of a transition that cannot happen
    assert cube_values(to_first.tolist(), rewards) == pytest.approx([10, 10])


def test_a_model_keeps_its_own_copy():
    matrix, rewards = sparse.csr_array(P.reshape(15, 5)), R.copy()
    problem = ql.MDP.from_arrays(matrix, rewards, gamma=0.9)
    before = ql.solve(problem).value
    matrix.data[:], matrix.indices[:], rewards[:] = 0, 0, 0
    assert ql.solve(problem).value == before


def test_sparse_stays_sparse():
    states = 200_000
    matrix = sparse.eye_array(states, format="csr")
    tracemalloc.start()
    ql.MDP.from_arrays([matrix, matrix], [matrix, matrix], gamma=0.9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * states


def test_rounded_probabilities_are_mended_and_reported():
    with pytest.warns(ql.QlearnWarning, match="sum of 0.999"):
        problem = ql.MDP.from_arrays(np.full((3, 1, 3), 0.333), np.ones((3, 1)), gamma=0.9)
    assert ql.solve(problem).value == pytest.approx(10)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"P": changed(P, (2, 1), [0.498, 0.5, 0, 0, 0])}, "state 2, action 1 sum to 0.998"),
        ({"P": changed(P, (2, 1), 0)}, "sum to 0, not 1"),
        ({"P": changed(P, (2, 1), [1.5, -0.5, 0, 0, 0])}, "include -0.5"),
        ({"P": changed(P, (0, 0, 0), np.nan)}, "include nan"),
        ({"layout": "action-first"}, "is state-first and not action-first"),
        ({"layout": "SAS"}, "layout must be"),
        ({"P": sparse.eye_array(7, 5)}, r"\(S·A, S\)"),
        ({"P": "model"}, "real numbers"),
        ({"R": R.T}, r"R must be \(S, A\)"),
        ({"R": changed(R, (1, 2), -np.inf)}, "state 1, action 2 is -inf"),
        ({"gamma": 1.1}, "gamma must be"),
        ({"start": 9}, "no state 9"),
        ({"start": [0.5, 0, 0, 0, 0]}, "sum to 0.5"),
        ({"start": 4, "terminal": [4]}, "cannot start"),
        ({"terminal": [-1]}, "no state -1"),
        ({"legal": changed(np.ones((5, 3)), 3, 0)}, "State 3 has no legal action"),
        ({"actions": ["a", "b", "a"]}, "listed twice"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.MDP.from_arrays(**{"P": P, "R": R, "gamma": 0.9} | arguments)


@pytest.mark.parametrize("width", [2, 7, 300])
def test_rows_are_sampled_by_their_probabilities(width):
    chances = np.random.default_rng(width).dirichlet(np.full(width, 3))
    problem = ql.MDP.from_function(
        0, 1, lambda s, a: [(p, 1, n, True) for n, p in enumerate(chances)], gamma=1
    )
    counts = np.bincount(ql.train(problem, episodes=500_000).returns.astype(int), minlength=width)
    assert stats.chisquare(counts, 500_000 * chances).pvalue > 1e-4


def test_functions_give_labels_and_per_state_actions():
    def outcomes(state, action):
        assert state != "sold"
        yield 0, "impossible", 0, False
        yield (
            (1, "sold", state[1], True)
            if action == "sell"
            else (1, ("day", state[1] + 1), 0, False)
        )

    def actions(state):
        return ["sell"] if state[1] != 1 else ["wait", "sell"]

    problem = ql.MDP.from_function({("day", 0): 0.25, ("day", 1): 0.75}, actions, outcomes, gamma=1)
    assert problem.actions == ["wait", "sell"]
    assert "impossible" not in problem.states
    solution = ql.solve(problem)
    assert (solution.value, solution.policy.values(("day", 2))) == (1.5, {"sell": 2})


def test_a_space_without_end_is_refused_with_examples():
    def counting(n, action):
        yield 1, n + 1, 0, n == 500

    with pytest.raises(ql.QlearnError, match=r"more than 100 states.*98, 99.*max_states"):
        ql.MDP.from_function(0, 1, counting, gamma=0.9, max_states=100)
    assert len(ql.MDP.from_function(0, 1, counting, gamma=0.9, max_states=600).states) == 502
    with pytest.raises(ql.QlearnError, match="max_outcomes"):
        ql.MDP.from_function(
            0, 1, lambda s, a: iter(lambda: (1, 0, 0, False), None), gamma=0.9, max_outcomes=99
        )


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ((1, 0, 0), "Each outcome must be"),
        ((1, [0], 0, False), "hashable"),
        ((0.5, 0, 0, False), "sum to 0.5"),
    ],
)
def test_bad_outcomes_are_named(outcome, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.MDP.from_function(0, 1, lambda s, a: [outcome], gamma=0.9)


def from_text(tmp_path, name, text, encoding="utf-8", **options):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return ql.load(tmp_path / name, **options)


def test_a_map_has_walls_rewards_and_slip(tmp_path):
    text = "Gamma: 1 // none\r\n$ = floor -5\r\nG = goal 10\r\n\r\nS $ G # .\r\n"
    problem = from_text(tmp_path, "a.grid", text, "utf-16")
    assert problem.states == [(0, 0), (0, 1), (0, 2)]
    assert ql.solve(problem).value == 5
    assert ql.solve(
        from_text(tmp_path, "b.txt", "gamma = 1\nslip = 0.5\nSG")
    ).value == pytest.approx(-2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S.\n.", "line 2: this row has 1 cells"),
        ("S.x", "line 1, cell 3: 'x'"),
        ("..G", "no start"),
        ("slipp = 1\nSG", "Did you mean 'slip'"),
        ("slip = 2\nSG", "line 1: slip must be"),
        ("wind = 1\nSG", "1 values for 2 columns"),
        ("", "no map"),
    ],
)
def test_bad_maps_are_named(tmp_path, text, message):
    with pytest.raises(ql.QlearnError, match=message):
        from_text(tmp_path, "a.grid", text)


def test_a_model_table_is_the_same_model(tmp_path):
    rows = [
        f"s{s},a{a},s{t},{P[s, a, t]:.17g},{R[s, a]:.17g}"
        for s, a, t in np.argwhere(P)
        if s < 4 and ARRAYS.legal[s, a]
    ]
    text = "\n".join(["state,action,next_state,probability,reward", *rows])
    problem = from_text(tmp_path, "model.csv", text, gamma=0.9, start="s2", terminal="s4")
    assert ql.solve(problem).value == pytest.approx(ARRAYS.best_of_all_policies()[2])


def test_a_model_table_with_a_misspelt_state_is_refused(tmp_path):
    text = "state,action,next_state,probability,reward,terminated\na,go,b,1,0,no\nB,go,,1,1,yes"
    with pytest.raises(ql.QlearnError, match="row 2, column 'next_state': 'b' has no rows"):
        from_text(tmp_path, "model.csv", text)
    with pytest.raises(ql.QlearnError, match="'god' has no rows"):
        from_text(
            tmp_path, "model.csv", "state,action,next_state,probability,reward\ngood,go,god,1,0"
        )


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("clif", {}, "Did you mean 'cliff'"),
        ("Taxi-v3", {}, "Taxi-v4"),
        ("missing.csv", {}, "no file"),
        ("gambler", {"head": 1}, "heads, goal"),
        ("Taxi-v4", {"rain": 1}, "rain"),
        ("CartPole-v1x", {}, "not a built-in"),
        (3, {}, "Expected a problem"),
    ],
)
def test_bad_sources_are_named(source, options, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.load(source, **options)
