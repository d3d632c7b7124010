"""Several learners at once."""

import itertools

import numpy as np
import pytest

import qlearn as ql
from qlearn.reproduce.collusion import firm

C, D = "cooperate", "defect"


def tit_for_tat(state):
    return state[0]


def grim(state):
    return C if state == (C, C) else D


def test_each_player_is_on_the_ordinary_step():
    """Three learners, against three `Learner`s that are stepped by hand."""
    payoffs = np.random.default_rng(0).normal(size=(3, 2, 3, 2))
    game = ql.Game(payoffs, gamma=0.8, memory=2)
    agents = [ql.QLearning(), ql.Sarsa(alpha=0.2, epsilon=0.3), ql.QLearning(replay=ql.Dyna(2))]
    run = ql.train(game, agents, steps=3000, seed=5)
    learners = [ql.Learner(game.views[n], agent, seed=40 + n) for n, agent in enumerate(agents)]
    repeating = [lambda state, n=n: state[n] for n in range(3)]  # two periods bring the start back
    state = ql.train(game, repeating, steps=2, seed=5).state
    for _ in range(3000):
        moves = tuple(learner.act(state) for learner in learners)
        for number, learner in enumerate(learners):
            learner.observe(state, moves[number], payoffs[number][moves], state[3:] + moves, False)
        state = state[3:] + moves
    assert run.state == state
    for policy, learner in zip(run.policies, learners, strict=True):
        np.testing.assert_array_equal(policy.table.q, learner.q)


def test_against_a_fixed_player_it_learns_the_exact_values(load):
    dilemma = load("prisoners-dilemma")

    def forgiving(state):
        return C if state[0] == C else {C: 0.3, D: 0.7}

    run = ql.train(dilemma, [ql.QLearning(epsilon=1), forgiving], steps=2_000_000)
    np.testing.assert_allclose(
        run.policies[0].table.q, ql.solve(dilemma.against([forgiving])).q, rtol=0.02
    )
    assert run.cycle is None
    # It defects and makes up by turns: 5 and then 0.3 × 3, for the rival 0 and then 0.3 × 3 + 0.7 ×
    # 5.
    assert run.payoffs == pytest.approx([2.95, 2.2])


def test_figures_by_hand(load):
    dilemma = load("prisoners-dilemma")
    run = ql.train(dilemma, [lambda state: C, tit_for_tat], steps=5)
    assert (run.cycle, run.payoffs.tolist()) == ([(C, C)], [3, 3])
    assert run.gains == pytest.approx([0, 2 / 0.05])  # a rival who never answers can be robbed
    answer = run.deviation(0, periods=3)
    assert answer.moves == [(C, C), (D, C), (C, D), (C, C)]
    assert answer.gain == pytest.approx(2 - 0.95 * 3)
    assert run.best_response(1).policy.act((C, C)) == D
    assert "(defect, cooperate) → (cooperate, defect)" in " ".join(repr(run).split())


def test_a_cycle_of_several_periods(load):
    flip = {C: D, D: C}
    run = ql.train(load("prisoners-dilemma"), [lambda s: flip[s[0]], tit_for_tat], steps=9)
    assert sorted(run.cycle) == [(C, D), (D, C)]
    assert run.payoffs.tolist() == [2.5, 2.5]
    for player in 0, 1:  # each is tempted in a different period
        answer = run.deviation(player)
        assert (answer.forced, answer.moves[0][player], answer.moves[1]) == (True, D, (D, D))
    assert repr(run).count("→") < 10  # the cycle is not spelled out again and again


def test_a_sweep_until_stable_has_a_curve_and_names_what_differs(load):
    lineups = [[ql.QLearning(epsilon=0.1), ql.QLearning(epsilon=x)] for x in (0.2, 0.3)]
    study = ql.sweep(load("prisoners-dilemma"), lineups, seeds=2, stable=2000)
    assert study.names[1] == "Q-learning (epsilon=0.1) v Q-learning (epsilon=0.3)"
    drawn = study.curves().drop_nulls("mean")
    assert len(drawn) > 10
    assert drawn["step"].max() < 1.5 * study.steps.max()


@pytest.mark.parametrize("settings", [{}, {"replay": 2}])
def test_stable_means_that_no_policy_changed(load, settings):
    dilemma, agent = (
        load("prisoners-dilemma"),
        ql.QLearning(alpha=0.1, epsilon=ql.Decay(1, 0, steps=3000), **settings),
    )
    run = ql.train(dilemma, agent, stable=500)

    def policies(steps):
        return [
            x.table.q.argmax(axis=1).tolist()
            for x in ql.train(dilemma, agent, steps=steps).policies
        ]

    assert run.stopped == "stable"
    assert all(policies(run.steps - back) == policies(run.steps) for back in (100, 250, 500))
    assert policies(run.steps - 501) != policies(run.steps)


def test_a_function_gives_the_same_game_as_arrays():
    def payoffs(a, b, c):
        return a * b, b - c, a + 2 * c

    game = ql.Game(payoffs, [(1, 2), (0, 5, 7), 2], gamma=0.5, memory=0)
    assert list(game.states) == [()]
    for places in itertools.product(range(2), range(3), range(2)):
        assert tuple(game.payoffs[:, *places]) == payoffs(
            places[0] + 1, (0, 5, 7)[places[1]], places[2]
        )
    assert ql.train(game).cycle == [(2, 7, 1)]


def test_the_duopoly_is_the_papers(load):
    market = load("duopoly")
    assert (market.actions[0][0], market.actions[0][-1]) == pytest.approx(
        (1.42773, 1.97018), abs=1.1e-5
    )
    assert (market.nash_profit, market.monopoly_profit) == pytest.approx(
        (0.22293, 0.33749), abs=1e-5
    )
    run = ql.train(market, firm(market), stable=100_000)
    assert market.profit_gain(run.payoffs.mean()) > 0.3


def test_a_sweep_is_its_runs(load, tmp_path):
    dilemma, agent = load("prisoners-dilemma"), ql.QLearning(epsilon=ql.Decay(1, 0, steps=5000))
    options = {
        "seeds": 6,
        "stable": 2000,
        "steps": 50_000,
        "grid": {"alpha": [0.1, 0.4]},
        "store": tmp_path,
    }
    study = ql.sweep(dilemma, [agent, (agent, grim)], **options)
    for seed in range(6):
        run = ql.train(
            dilemma, [agent.varied(alpha=0.4), grim], stable=2000, steps=50_000, seed=seed
        )
        assert (study.steps[3, seed], study.stopped[3, seed]) == (run.steps, run.stopped)
        np.testing.assert_array_equal(study.payoffs[3, seed], run.payoffs)
    assert study.table().equals(ql.sweep(dilemma, [agent, (agent, grim)], **options).table())
    assert study.names[2] == "Q-learning v grim, alpha=0.1"
    assert len(study.sensitivity("alpha")) == 4
    assert study.best().runs == 6
    assert study.plot().get_xlabel() == "Period"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda game: ql.Game([[1, 2], [3, 4]], gamma=0.9), "array of finite numbers for each"),
        (lambda game: ql.Game(lambda a, b: 1, [2, 2], gamma=0.9), "must give 2 finite"),
        (lambda game: ql.Game(lambda a, b: (0, 0), [40, 40], gamma=0.9, memory=2), "2,560,000"),
        (lambda game: game.replace(gamma=1), "below 1"),
        (lambda game: ql.train(game, [ql.QLearning()]), "2 players"),
        (lambda game: ql.sweep(game, [ql.QLearning(), grim], seeds=1), "list of all the players"),
        (lambda game: ql.train(game, episodes=5), "no episodes"),
        (lambda game: ql.train(game, [ql.QLearning(), lambda s: "run"]), "Player 1 chose 'run'"),
        (lambda game: ql.solve(game), r"game\.against"),
    ],
)
def test_faults_are_named(load, call, message):
    with pytest.raises(ql.QlearnError, match=message):
        call(load("prisoners-dilemma"))
