"""The record is train's own run, and its numbers follow the textbook's formulas."""

import itertools
import json

import gymnasium
import naive
import numpy as np
import pytest
from pages import PLAIN, SARSA, Q, cells_around, final_cells, final_table, slope, tables

import qlearn as ql
from qlearn.cli import main

AGENTS = [
    Q,
    SARSA,
    ql.ExpectedSarsa(**PLAIN),
    ql.QLearning(double=True, replay=2, **PLAIN),
    ql.Sarsa(trace=0.7, accumulate=True, alpha=0.2, epsilon=0.1),
    ql.QLearning(replay=ql.PrioritisedSweeping(3), **PLAIN),
]


def track_of(problem, agent, **options):
    return ql.explain(problem, agent, **options).record["tracks"][0]


@pytest.mark.parametrize("agent", AGENTS, ids=repr)
@pytest.mark.parametrize("max_updates", [28_000, 300], ids=["whole", "thinned"])
def test_the_record_ends_where_train_does(cliff, agent, max_updates):
    record = ql.explain(cliff, agent, episodes=60, seed=3, max_updates=max_updates).record
    run, (track,) = ql.train(cliff, agent, episodes=60, seed=3), record["tracks"]
    assert (record["thinned"] is None) == (max_updates > 300)
    np.testing.assert_array_equal(final_table(track), run.q)
    assert track["returns"]["y"] == run.returns.tolist()
    real = [update for update in track["updates"] if update["kind"] == "real"]
    assert len(real) + sum(update.get("skipped", 0) for update in real) == run.steps


@pytest.mark.parametrize("agent", AGENTS[:5], ids=repr)
def test_every_update_follows_the_formulas(agent):
    arrays = naive.random_arrays(1, states=6)
    track = track_of(arrays.problem(max_steps=9), agent, episodes=40)
    method, kinds = track["method"], set()
    for update, before, after in cells_around(track):
        side, pair = update["side"], (update["state"], update["action"])
        own, other = tables(track, before)[[side, -1 - side]]
        target = arrays.R[pair]
        if not update.get("ended"):
            picker, valuer = own[update["next"]], other[update["next"]]
            shares = {
                "q-learning": naive.epsilon_greedy(picker, 0),
                "expected-sarsa": naive.epsilon_greedy(picker, 0.1),
            }
            if "nextAction" in update:
                shares["sarsa"] = np.eye(3)[update["nextAction"]]
            rivals = {k: target + 0.9 * naive.mean_under(x, valuer) for k, x in shares.items()}
            assert update["rivals"] == pytest.approx(rivals)
            assert update["shares"] == pytest.approx(shares[method])
            target = rivals[method]
        new = own[pair] + agent.alpha * update.get("eligibility", 1) * (target - own[pair])
        assert [update[x] for x in ("old", "target", "new")] == pytest.approx(
            [own[pair], target, new]
        )
        assert tables(track, after)[side][pair] == update["new"]
        kinds.add((update["kind"], side, "ended" in update))
    assert len(kinds) == (8 if agent.double else 2)


def test_steps_join_up_and_say_whether_they_explored(cliff):
    track = track_of(cliff, Q, episodes=50)
    for update, before, _ in cells_around(track):
        values = tables(track, before)[0, update["state"]]
        best = values == values.max()
        choice = "explored" if not best[update["action"]] else "tie" if best.sum() > 1 else "greedy"
        assert update["choice"] == choice
        assert update["chance"] == pytest.approx(
            naive.epsilon_greedy(values, 0.1)[update["action"]]
        )
    assert {update["choice"] for update in track["updates"]} == {"explored", "tie", "greedy"}
    for update, following in itertools.pairwise(track["updates"]):
        if not update.get("ended"):
            assert (update["next"], update["nextAction"]) == (
                following["state"],
                following["action"],
            )


def test_each_agent_is_measured_against_its_own_limit(cliff):
    tracks = ql.explain(cliff, Q, SARSA, episodes=30).record["tracks"]
    pair = 4 * cliff.states.index("A2") + 1
    assert [track["exact"]["q"][pair] for track in tracks] == pytest.approx([-6, -12.01], abs=0.005)
    gaps = (ql.train(cliff, Q, episodes=10).q - ql.solve(cliff).q)[~cliff.terminal]
    assert tracks[0]["distances"]["x"][10] == 10
    assert tracks[0]["distances"]["y"][10] == pytest.approx(np.sqrt((gaps**2).mean()))


def test_a_thinned_run_keeps_true_steps_of_the_same_episodes(cliff):
    whole, thin = (ql.explain(cliff, Q, SARSA, episodes=300, max_updates=n) for n in (28_000, 900))
    kept = [{update["at"][0] for update in track["updates"]} for track in thin.record["tracks"]]
    assert kept[0] == kept[1] >= {1, 300}
    assert f"{len(kept[0])} of 300 episodes" in repr(thin)
    assert sum(len(track["updates"]) for track in thin.record["tracks"]) <= 900
    for full, part in zip(whole.record["tracks"], thin.record["tracks"], strict=True):
        truth = {tuple(x["at"]): (x, cells) for x, _, cells in cells_around(full)}
        for update, _, cells in cells_around(part):
            assert truth[tuple(update["at"])][0].items() <= update.items()
            np.testing.assert_array_equal(cells, truth[tuple(update["at"])][1])


@pytest.mark.parametrize(("name", "alpha"), [("cliff", 0.5), ("cliff-4x12", 0.1)])
def test_a_cliff_comparison_is_under_two_megabytes(load, name, alpha):
    agents = (kind(alpha=alpha, epsilon=0.1) for kind in (ql.QLearning, ql.Sarsa))
    page = ql.explain(load(name), *agents, episodes=500)
    assert len(page.html.encode()) < 2_000_000
    assert (page.record["thinned"] is None) == (name == "cliff")


def test_the_default_budget_ends_a_problem_that_has_no_end(load):
    record = ql.explain(load("inventory"), max_updates=100).record
    assert record["tracks"][0]["steps"] == record["ranOutAt"] == 100_000


def test_states_that_are_met_as_the_table_grows():
    def step(state, action, rng):
        return state + 1 + action, rng.random(), state > 600

    walk = ql.Simulator(lambda rng: 0, step, 2, gamma=0.9, compile=False)
    agent = ql.QLearning(initial=2.0, **PLAIN)
    track, run = track_of(walk, agent, episodes=3), ql.train(walk, agent, episodes=3)
    assert track["states"] == list(map(str, run.states))
    np.testing.assert_array_equal(final_table(track), run.q)


def test_sweeps_are_the_textbooks():
    arrays = naive.random_arrays(2)
    page = ql.explain(arrays.problem(), sweeps=200, max_updates=100)
    track, expected = page.record["tracks"][0], [np.zeros(arrays.R.shape)]
    for _ in range(200):
        expected.append(arrays.backup(expected[-1].max(axis=1)))
    assert page.record["thinned"]["kept"] == len(track["updates"]) > 5
    for update, before, after in cells_around(track):
        sweep = update["at"][0]
        np.testing.assert_allclose(tables(track, after)[0], expected[sweep])
        np.testing.assert_allclose(tables(track, before)[0].max(axis=1), update["worths"])
        np.testing.assert_allclose(update["worths"], expected[sweep - 1].max(axis=1))


@pytest.mark.parametrize("trace", [0, 0.5])
def test_afterstates_meet_in_one_value(load, trace):
    nim, agent = load("nim", piles=(3, 3)), ql.QLearning(afterstates=True, trace=trace, **PLAIN)
    track = track_of(nim, agent, episodes=80, max_updates=200)
    playable = nim.rules.choosable()
    run = ql.train(nim, agent, episodes=80)
    np.testing.assert_array_equal(final_table(track)[playable], run.q[playable])
    links = np.reshape(track["links"], playable.shape)
    meeting = np.argwhere(links == track["shared"].index("(2, 2)"))
    moves = {(nim.states[state], nim.actions[action]) for state, action in meeting}
    assert moves == {((3, 2), (0, 1)), ((2, 3), (1, 1))}
    for update, before, _ in cells_around(track):
        if not update.get("ended"):
            assert update["rivals"]["q-learning"] == -tables(track, before)[0, update["next"]].max()


@pytest.mark.parametrize(
    ("options", "compiled"),
    [({"replay": 2, "double": True}, False), ({"trace": 0.5}, False), ({}, True)],
    ids=["double replay", "trace", "compiled"],
)
@pytest.mark.parametrize("max_updates", [28_000, 400], ids=["whole", "thinned"])
def test_weights_on_features(options, compiled, max_updates):
    problem = slope(compiled)
    agent = ql.QLearning(features=ql.Tiles(3, 4), alpha=0.1, epsilon=0.2, **options)
    track = track_of(problem, agent, episodes=40, max_updates=max_updates)
    for update, before, after in cells_around(track):
        cells, amounts = map(list, zip(*update["features"], strict=True))
        assert before[cells] @ amounts == pytest.approx(update["old"])
        assert after[cells] @ amounts == pytest.approx(update["new"])
        if not agent.trace:
            step = 0.1 * (update["target"] - update["old"])
            np.testing.assert_allclose((after - before)[cells], step * np.array(amounts))
        if (name := track["states"][update["state"]]) is not None:
            assert update["reward"] == pytest.approx(-1 - float(name), abs=1e-3)
        else:
            assert update["kind"] == "replayed"
    run = ql.train(problem, agent, episodes=40)
    assert track["returns"]["y"] == run.returns.tolist()
    if max_updates > 400:
        weights = final_cells(track).reshape(-1, track["sides"]).mean(axis=1)
        assert weights.tolist() == [run.policy.weights[name] for name in track["weights"]]


def test_a_run_that_a_seed_does_not_fix_is_refused():
    class Drifting(gymnasium.Env):
        observation_space, action_space = (gymnasium.spaces.Discrete(2),) * 2
        steps = itertools.count(1)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 0.0, next(self.steps) ** 0.5 % 1 == 0, False, {}

    with pytest.raises(ql.QlearnError, match="on one seed differed"):
        ql.explain(ql.load(Drifting()), Q, episodes=3)


@pytest.mark.parametrize(
    ("agents", "options", "cause"),
    [
        ([ql.Sarsa], {}, "Call it"),
        ([Q] * 5, {}, "at most 4 agents"),
        ([[Q, Q]], {}, "one by one"),
        ([ql.QLearning(replay=1000)], {}, "at most 500 replayed"),
        ([Q], {"sweeps": 3}, "no agent"),
        ([], {"episodes": 0}, "episodes must be"),
        ([], {"language": "fr"}, "en or es"),
    ],
)
def test_bad_input_names_its_cause(cliff, agents, options, cause):
    with pytest.raises(ql.QlearnError, match=cause):
        ql.explain(cliff, *agents, **options)


def test_problems_that_no_page_can_show(load):
    with pytest.raises(ql.QlearnError, match="at most 60,000"):
        ql.explain(load("gambler", goal=400))
    with pytest.raises(ql.QlearnError, match="sweeps need a model"):
        ql.explain(slope(), sweeps=3)


def test_the_command_writes_the_same_page(cliff, tmp_path, capsys):
    command = (
        "explain cliff --agent q-learning --agent sarsa --alpha 0.5 --epsilon 0.1 --episodes 9"
    )
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*command.split(), "--out", str(tmp_path / "a.html"), "--json"])
    assert (tmp_path / "a.html").read_text("utf-8") == ql.explain(cliff, Q, SARSA, episodes=9).html
    assert len(json.loads(capsys.readouterr().out)["record"]["tracks"]) == 2
    with pytest.raises(SystemExit, match=r"^2$"):
        main([*command.split(), "--out", str(tmp_path / "run.npz")])
    assert "saved as .html" in capsys.readouterr().err
