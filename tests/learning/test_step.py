"""The engine beside the textbook, on the same transitions."""

import naive
import numpy as np
import pytest

import qlearn as ql

FIXED = naive.random_arrays(0).legal * np.array([0.2, 0.3, 0.5])
FIXED /= FIXED.sum(axis=1, keepdims=True)

# Each gives the target policy's chances in a state, from its values and the action taken there.
METHODS = {
    "q-learning": (ql.QLearning, {}, lambda s, values, a: naive.epsilon_greedy(values, 0)),
    "sarsa": (ql.Sarsa, {}, lambda s, values, a: np.eye(3)[a]),
    "expected": (
        ql.ExpectedSarsa,
        {"epsilon": 0.3},
        lambda s, values, a: naive.epsilon_greedy(values, 0.3),
    ),
    "softmax": (
        ql.ExpectedSarsa,
        {"temperature": 0.7},
        lambda s, values, a: naive.softmax(values, 0.7),
    ),
    "off-policy": (
        ql.ExpectedSarsa,
        {"target_epsilon": 0.1},
        lambda s, values, a: naive.epsilon_greedy(values, 0.1),
    ),
    "fixed": (ql.ExpectedSarsa, {"target_policy": FIXED}, lambda s, values, a: FIXED[s]),
}


def first_table(arrays, value=0.0):
    q = np.where(arrays.legal, value, -np.inf)
    q[arrays.terminal] = 0
    return q


@pytest.mark.parametrize("method", METHODS)
def test_each_update_is_the_textbook_one(method):
    kind, settings, chances = METHODS[method]
    arrays = naive.random_arrays(0)
    learner = ql.Learner(arrays.problem(), kind(alpha=0.3, initial=-2, **settings))
    q = first_table(arrays, -2.0)
    for step in naive.wander(arrays, 1, 600):
        s, a, reward, following, terminated, _, next_action = step
        ahead = naive.mean_under(chances(following, q[following], next_action), q[following])
        old, target = q[s, a], reward + (0 if terminated else arrays.gamma * ahead)
        q[s, a] += 0.3 * (target - old)
        assert learner.observe(*step) == pytest.approx((old, target, q[s, a]), abs=1e-10)
    np.testing.assert_allclose(learner.q, q, atol=1e-10)


@pytest.mark.parametrize("method", ["q-learning", "sarsa", "expected"])
def test_double_forms_pick_by_one_table_and_value_by_the_other(method):
    kind, settings, chances = METHODS[method]
    arrays = naive.random_arrays(0)
    first = first_table(arrays) + np.random.default_rng(0).normal(size=(5, 3))
    first[arrays.terminal] = 0
    learner = ql.Learner(arrays.problem(), kind(alpha=0.3, initial=first, double=True, **settings))
    # The coin is hidden, so follow every assignment of updates to tables that fits what was seen.
    candidates, sides = [np.array([first, first])], []
    for step in naive.wander(arrays, 1, 400):
        s, a, reward, following, terminated, _, next_action = step
        update, fitting = learner.observe(*step), {}
        for tables in candidates:
            for side in (0, 1):
                picks = chances(following, tables[side, following], next_action)
                ahead = naive.mean_under(picks, tables[1 - side, following])
                target = reward + (0 if terminated else arrays.gamma * ahead)
                if update[:2] == pytest.approx((tables[side, s, a], target), abs=1e-10):
                    after = tables.copy()
                    after[side, s, a] += 0.3 * (target - tables[side, s, a])
                    fitting[after.tobytes()] = after
                    seen = side
        candidates = list(fitting.values())
        assert candidates
        sides.append(seen)
    np.testing.assert_allclose(learner.q, candidates[0].mean(axis=0), atol=1e-10)
    assert 0.4 < np.mean(sides) < 0.6


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize("method", ["q-learning", "sarsa", "off-policy"])
def test_traces_match_a_dense_table_of_eligibilities(method, accumulate):
    kind, settings, chances = METHODS[method]
    arrays = naive.random_arrays(0)
    agent = kind(alpha=0.1, trace=0.8, accumulate=accumulate, **settings)
    learner, q, trace = ql.Learner(arrays.problem(), agent), first_table(arrays), np.zeros((5, 3))
    for step in naive.wander(arrays, 2, 500):
        s, a, reward, following, terminated, truncated, next_action = step
        followed = q[s, a] == q[s].max() if method == "q-learning" else chances(s, q[s], a)[a]
        trace *= arrays.gamma * 0.8 * followed
        trace[trace < 1e-6] = 0
        trace[s, a] = trace[s, a] * accumulate + 1
        ahead = naive.mean_under(chances(following, q[following], next_action), q[following])
        q += 0.1 * (reward + (0 if terminated else arrays.gamma * ahead) - q[s, a]) * trace
        trace *= not (terminated or truncated)
        learner.observe(*step)
    np.testing.assert_allclose(learner.q, q, atol=1e-5)


def test_a_trace_is_cut_by_a_reset_that_nobody_announced():
    learner = ql.Learner(2, ql.Sarsa(alpha=1, trace=1), gamma=1)
    learner.observe("a", 0, 0, "b", False, next_action=0)
    learner.observe("elsewhere", 0, 5, None, True)
    assert learner.policy.values("a")[0] == 0


def test_the_worked_step_on_the_cliff(cliff):
    best = ql.solve(cliff).q
    start = best.copy()
    start[cliff.states.index("A2"), 1], start[cliff.states.index("B2"), 2] = -8, -60

    def step(kind, initial, next_action=None):
        learner = ql.Learner(cliff, kind(alpha=0.5, epsilon=0.1, initial=initial))
        return learner.observe("A2", "right", -1, "B2", False, next_action=next_action)

    assert step(ql.QLearning, start) == (-8, -6, -7)
    by_next = {a: step(ql.Sarsa, best, a)[1:] for a in cliff.actions}
    assert by_next == {"right": (-6, -6), "up": (-8, -7), "left": (-8, -7), "down": (-108, -57)}
    assert step(ql.ExpectedSarsa, best)[1:] == pytest.approx((-8.65, -7.325))


def test_a_time_limit_bootstraps_and_an_ending_does_not():
    learner = ql.Learner(1, ql.QLearning(alpha=1, initial=10), gamma=0.5)
    assert learner.observe("a", 0, 1, "b", False, True).target == 6
    assert learner.observe("a", 0, 1, "b", True).target == 1
    loop = ql.MDP.from_arrays(np.ones((1, 1, 1)), [[1.0]], gamma=0.5, max_steps=1)
    assert ql.train(loop, ql.QLearning(alpha=1), steps=60).q[0, 0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        (ql.PerVisit(1), lambda n: 1 / (n + 1)),
        (ql.PerVisit(0.7, scale=20, start=0.5), lambda n: 0.5 * (20 / (20 + n)) ** 0.7),
        (ql.Decay(1, 0.1, steps=2500), lambda n: max(1 - 0.9 * n / 2500, 0.1)),
        (ql.Decay(1, 0.1, episodes=100), lambda n: max(1 - 0.9 * (n // 2) / 100, 0.1)),
        (ql.Decay(1, 0.01, steps=3000, shape="exponential"), lambda n: 0.01 ** min(n / 3000, 1)),
    ],
)
def test_schedules_follow_their_formulas(alpha, expected):
    learner = ql.Learner(1, ql.QLearning(alpha=alpha), gamma=0)
    for n in range(5000):
        old, target, new = learner.observe(0, 0, (-1.0) ** n * 10, 0, n % 2 == 1)
        assert (new - old) / (target - old) == pytest.approx(expected(n), rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "chances"),
    [
        ({"epsilon": 0}, [0.5, 0, 0.5, 0]),
        ({"epsilon": 0.3}, [0.45, 0.1, 0.45, 0]),
        ({"temperature": 2}, naive.softmax(np.array([1, -1, 1, -np.inf]), 2)),
    ],
)
def test_actions_are_drawn_as_the_policy_says(settings, chances):
    problem = ql.MDP.from_arrays(
        np.ones((1, 4, 1)), np.zeros((1, 4)), gamma=0.5, legal=[[1, 1, 1, 0]]
    )
    learner = ql.Learner(problem, ql.QLearning(initial=[[1, -1, 1, 99]], **settings))
    counts = np.bincount([learner.act(0) for _ in range(20_000)], minlength=4)
    np.testing.assert_allclose(counts / 20_000, chances, atol=0.012)
    assert counts[3] == 0


@pytest.mark.parametrize("kind", [ql.QLearning, ql.Sarsa, ql.ExpectedSarsa])
def test_a_learner_in_the_users_loop_equals_train(cliff, kind):
    agent, env = kind(alpha=0.5, epsilon=0.1), cliff.to_gymnasium()
    learner = ql.Learner(cliff, agent, seed=4)
    for _ in range(30):
        state, ended = cliff.states[env.reset()[0]], False
        while not ended:
            action = learner.act(state)
            following, reward, ended, _, _ = env.step(cliff.actions.index(action))
            learner.observe(state, action, reward, state := cliff.states[following], ended)
    run = ql.train(cliff, agent, episodes=30, seed=4)
    np.testing.assert_array_equal(learner.q, run.q)
    np.testing.assert_array_equal(learner.returns, run.returns)


def test_sarsa_chooses_before_it_updates_and_q_learning_after():
    for kind, expected in ((ql.Sarsa, 0), (ql.QLearning, 1)):
        stay = ql.MDP.from_arrays(np.ones((1, 2, 1)), [[-5, 0]], gamma=0.5)
        run = ql.train(stay, kind(alpha=1, epsilon=0, initial=[[1, 0]]), steps=2)
        assert run.visits[0, 1] == expected


def test_a_learner_grows_with_any_states_and_honours_masks():
    learner = ql.Learner(["a", "b"], ql.QLearning(alpha=1, epsilon=1))
    for n in range(3000):
        assert learner.act((n, "x"), mask=[0, 1]) == "b"
        learner.observe((n, "x"), "b", n, None, True)
    assert learner.policy.values((2999, "x")) == {"b": 2999}
    np.testing.assert_array_equal(learner.returns, np.arange(3000))
    with pytest.raises(ql.QlearnError, match="illegal"):
        learner.observe((0, "x"), "a", 0, None, True)
    with pytest.raises(ql.QlearnError, match="reward must be a finite number"):
        learner.observe((0, "x"), "b", float("nan"), None, True)
