import functools
import json
import random

import naive
import numpy as np
import polars as pl
import pytest

import qlearn as ql

ARRAYS = naive.random_arrays(0, states=5, gamma=0.8)
CHOICES = ARRAYS.legal.argmax(axis=1)
MIXED = ARRAYS.shares(CHOICES, 0.6)
PURE = ARRAYS.shares(CHOICES, 0)

FORMS = {
    "function": (lambda s: CHOICES[s], PURE),
    "dict": (dict(enumerate(CHOICES)), PURE),
    "list": (CHOICES.tolist(), PURE),
    "vector": (CHOICES, PURE),
    "function to probabilities": (lambda s: dict(enumerate(MIXED[s])), MIXED),
    "dict of probabilities": ({s: dict(enumerate(row)) for s, row in enumerate(MIXED)}, MIXED),
    "table": (MIXED, MIXED),
    "nested lists": (MIXED.tolist(), MIXED),
}


@pytest.fixture(scope="module")
def softmax_policy(load):
    return ql.search(load("short-corridor"), method="reinforce").policy


@pytest.mark.parametrize("form", FORMS)
def test_every_verb_takes_every_form(form, capsys):
    (policy, shares), problem = FORMS[form], ARRAYS.problem()
    v = ARRAYS.policy_value(shares)
    result = ql.evaluate(problem, policy, baseline=policy)
    np.testing.assert_allclose(result.v, v, atol=1e-9)
    assert result.gain == 0
    low, high = ql.evaluate(problem, policy, exact=False, episodes=500).interval
    assert abs((low + high) / 2 - result.value) < high - low

    log = ql.record(problem, policy, steps=4000)
    counts = np.zeros(shares.shape)
    np.add.at(counts, (log["state"].to_numpy(), log["action"].to_numpy()), 1)
    np.testing.assert_allclose(counts[:4] / counts[:4].sum(axis=1)[:, None], shares[:4], atol=0.07)

    ql.play(problem, policy, steps=1)
    assert "step 1" in capsys.readouterr().out
    one, other = (ql.ExpectedSarsa(target_policy=x) for x in (policy, shares))
    np.testing.assert_allclose(*(ql.train(problem, x, steps=500).q for x in (one, other)))


def test_epsilon_mixes_with_a_stochastic_policy():
    result = ql.evaluate(ARRAYS.problem(), MIXED, epsilon=0.5)
    np.testing.assert_allclose(result.v, ARRAYS.policy_value(ARRAYS.shares(CHOICES, 0.8)))


def test_a_vector_holds_actions_or_their_places(cliff):
    solution = ql.solve(cliff)
    places = solution.q.argmax(axis=1)
    for vector in (places, [cliff.actions[place] for place in places]):
        assert ql.evaluate(cliff, vector).value == solution.value


def test_a_simulators_states_find_their_entries():
    def step(state, action, rng):
        return np.array([state[0] + 1]), float(action), state[0] == 1

    problem = ql.Simulator(lambda rng: np.array([0]), step, 3, gamma=1, compile=False)
    assert ql.evaluate(problem, {(0,): 1, (1,): 2}).value == 3
    with pytest.raises(ql.QlearnError, match="no action for state"):
        ql.evaluate(problem, {(0,): 1})
    with pytest.raises(ql.QlearnError, match="Give a dict by state"):
        ql.evaluate(problem, [1, 2])


def two_states(actions):
    count = len(actions)
    return ql.MDP.from_arrays(
        np.full((2, count, 2), 0.5), np.zeros((2, count)), gamma=0.5, actions=actions
    )


@pytest.mark.parametrize(
    ("actions", "policy", "message"),
    [
        ([1, 2, 3], [1, 2], "could be the action 1, or the place of the action 2"),
        ([(0, 1), (1, 0)], [(0, 1), (1, 0)], "could be an action, or the probabilities"),
        ([0, 1], {0: 1.0, 1: 0.0}, "for every state, or {state: action}"),
        ("abc", ["a"], "has 1 entries, and the problem 2 states"),
        ("abc", ["a", "z"], "no action 'z'"),
        ("abc", {0: "a", 7: "b"}, "no state 7"),
        ("abc", {0: "a"}, "no action for state 1"),
        ("abc", np.full((3, 2), 0.5), r"states × actions = \(2, 3\)"),
        ("abc", [[1, 0, 0], [0.5, 0.2, 0]], "in state 1 .* sum to 0.7"),
        ("abc", [[1, 0, 0], [np.nan, 1, 0]], "in state 1"),
        ("abc", lambda s: {"a": 0.5}, "sum to 0.5"),
        ("abc", lambda s: {"a": 1.5, "b": -0.5}, "probability -0.5"),
        ("abc", lambda s: {"a": 0.5, "z": 0.5}, "chose 'z'"),
        ("abc", lambda s: [0.2, 0.3, 0.5], "Return probabilities as"),
        ("abc", pl.Series(["a", "b"]), "not Series"),
        ("abc", "ab", "not str"),
        ("abc", np.array(1), "one number"),
        ("abc", [], "has 0 entries"),
    ],
)
def test_ambiguous_and_faulty_policies_are_refused(actions, policy, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.evaluate(two_states(list(actions)), policy)


GENERATOR = np.random.default_rng(0)


class Explorer:
    def __init__(self):
        self.parts = {"rng": random.Random(0)}

    def act(self, state):
        return int(self.parts["rng"].random() < 1e-9)


def seldom(state, rng):
    return int(rng.random() < 1e-9)


@pytest.mark.parametrize(
    "policy",
    [
        lambda s: seldom(s, GENERATOR),
        lambda s: seldom(s, random),
        lambda s: seldom(s, np.random),
        lambda s: seldom(s, np.random.default_rng()),
        lambda s: seldom(s, random.SystemRandom()),
        functools.partial(seldom, rng=np.random.RandomState(0)),
        Explorer().act,
    ],
    ids=["its own", "random", "np.random", "unseeded", "system", "partial", "method"],
)
def test_a_function_that_draws_is_refused_however_seldom_it_matters(policy):
    problem = two_states([0, 1])
    with pytest.raises(ql.QlearnError, match=r"draws random numbers.*{action: probability}"):
        ql.evaluate(problem, policy)
    with pytest.raises(ql.QlearnError, match="draws random numbers"):
        ql.train(problem, ql.ExpectedSarsa(target_policy=policy), steps=1)
    with pytest.raises(ql.QlearnError, match="The opponent draws random numbers"):
        ql.TurnBased(problem).against(policy)


def test_an_exploring_learner_is_refused():
    learner = ql.Learner(two_states([0, 1]), ql.QLearning(epsilon=1e-9, initial=[[1, 0], [1, 0]]))
    with pytest.raises(ql.QlearnError, match="draws random numbers"):
        ql.evaluate(two_states([0, 1]), learner.act)


def test_a_function_that_only_holds_a_generator_is_accepted():
    GENERATOR.random()
    result = ql.evaluate(two_states([0, 1]), lambda s: seldom(s, GENERATOR) if s > 1 else 0)
    assert result.exact


def test_a_function_may_ask_a_greedy_policy_but_not_a_stochastic_one(load, softmax_policy):
    corridor = load("short-corridor")
    greedy = ql.Policy.from_weights(corridor, softmax_policy.weights)
    assert ql.evaluate(corridor, lambda s: greedy.act(s)).value == -np.inf
    with pytest.raises(ql.QlearnError, match="Return the probabilities"):
        ql.evaluate(corridor, lambda s: softmax_policy.act(s))
    assert ql.evaluate(corridor, softmax_policy.probabilities).value == pytest.approx(
        -11.67, abs=0.05
    )


def test_a_stochastic_player_is_judged_against_the_best_reply():
    """The first move wins or loses at once, or passes to a rival who can win or lose."""

    def outcomes(state, move):
        return [(1, "rival", {"win": 1, "lose": -1, "pass": 0}[move], move != "pass")]

    def legal(state):
        return ["win", "lose", "pass"][: 3 if state == "first" else 2]

    game = ql.TurnBased(ql.MDP.from_function("first", legal, outcomes, gamma=1))
    policy = {"first": {"win": 0.7, "lose": 0.1, "pass": 0.2}, "rival": {"win": 0.25, "lose": 0.75}}
    result = ql.evaluate(game, policy)
    assert (result.value, result.mistakes) == (pytest.approx(0.4), ["first", "rival"])
    assert ql.evaluate(game.against(policy), lambda s: "pass").value == 0.5


def test_a_stochastic_opponent_stays_stochastic(load):
    nim = load("nim")
    uniform = ql.Policy.from_weights(nim, {}, ql.OneHot())
    uniform.backing.stochastic = True
    perfect = ql.solve(nim).policy
    values = [ql.evaluate(nim.against(x), perfect, epsilon=0.5).value for x in (uniform, "random")]
    assert values[0] == pytest.approx(values[1])


def test_a_stochastic_target_stays_stochastic_and_resumes(load, softmax_policy, tmp_path):
    corridor = load("short-corridor")
    table = [list(softmax_policy.probabilities(s).values()) for s in corridor.states]
    whole = ql.train(corridor, ql.ExpectedSarsa(target_policy=table), steps=2000)
    part = ql.train(corridor, ql.ExpectedSarsa(target_policy=softmax_policy), steps=1000)
    part.save(tmp_path / "run.npz")
    np.testing.assert_allclose(
        ql.train(corridor, resume=tmp_path / "run.npz", steps=2000).q, whole.q
    )


@pytest.mark.parametrize("form", ["function", "dict of probabilities", "vector"])
def test_a_saved_run_asks_for_a_target_that_it_could_not_hold(form, tmp_path):
    problem, path = ARRAYS.problem(), tmp_path / "run.npz"
    agent, again = (ql.ExpectedSarsa(target_policy=FORMS[form][0]) for _ in range(2))
    ql.train(problem, agent, steps=100).save(path)
    with pytest.raises(ql.QlearnError, match=r"target_policy.*Give its agent again"):
        ql.train(problem, resume=path, steps=200)
    resumed = ql.train(problem, again, resume=path, steps=200)
    np.testing.assert_array_equal(resumed.q, ql.train(problem, agent, steps=200).q)


def test_a_target_that_leaves_states_out_is_remarked_on():
    with pytest.warns(ql.QlearnWarning, match="no action for 1 of the states, such as 1"):
        ql.train(two_states([0, 1]), ql.ExpectedSarsa(target_policy={0: 1}), steps=1)


def test_an_export_holds_a_stochastic_policys_probabilities(load, softmax_policy, tmp_path):
    for name in ("policy.csv", "policy.json"):
        softmax_policy.save(tmp_path / name)
    rows = pl.read_csv(tmp_path / "policy.csv").to_dicts()
    assert rows == json.loads((tmp_path / "policy.json").read_text())
    exported = {row["state"]: {} for row in rows}
    for row in rows:
        exported[row["state"]][row["action"]] = row["probability"]
    assert ql.evaluate(load("short-corridor"), exported).value == pytest.approx(-11.67, abs=0.05)


def test_exported_weights_say_that_they_are_for_a_softmax(load, tmp_path):
    ql.search(load("cart-pole"), method="reinforce", rounds=1).save(tmp_path / "policy.csv")
    assert pl.read_csv(tmp_path / "policy.csv").columns == ["feature", "softmax_weight"]


def test_a_target_need_not_cover_a_models_terminal_states(load):
    lake = load("FrozenLake-v1")
    target = dict.fromkeys(np.flatnonzero(~lake.terminal).tolist(), 1)
    whole = ql.train(lake, ql.ExpectedSarsa(target_policy=[1] * 16), steps=5000)
    np.testing.assert_array_equal(
        ql.train(lake, ql.ExpectedSarsa(target_policy=target), steps=5000).q, whole.q
    )


def test_a_run_does_not_resume_with_an_edited_target(cliff, tmp_path):
    moves = ["up"]
    agent = ql.ExpectedSarsa(target_policy=lambda state: moves[0])
    run = ql.train(cliff, agent, steps=100)
    moves[0] = "down"
    run.save(tmp_path / "run.npz")
    with pytest.raises(ql.QlearnError, match="target_policy or explore function has changed"):
        ql.train(cliff, agent, resume=tmp_path / "run.npz", steps=200)
