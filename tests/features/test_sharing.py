"""Afterstates, symmetries, and games for two."""

import functools
import operator

import numpy as np
import pytest

import qlearn as ql


def after(stock, order):
    return stock + order, -2.0 * order


def reset(rng):
    return 0


def step(stock, order, rng):
    sold = min(stock + order, rng.integers(4))
    return stock + order - sold, 5.0 * sold - 2.0 * order - 0.5 * (stock + order), False


def legal(stock, order):
    return stock + order <= 5


def outcomes(stock, order):
    for demand in range(4):
        sold = min(stock + order, demand)
        yield 0.25, stock + order - sold, 5.0 * sold - 2.0 * order - 0.5 * (stock + order), False


SHOP = ql.Simulator(reset, step, 6, gamma=0.8, legal=legal, after=after)
MODEL = ql.MDP.from_function(0, lambda s: range(6 - s), outcomes, gamma=0.8, after=after)
PATIENT = {"afterstates": True, "epsilon": 0.5, "alpha": ql.PerVisit(0.7)}


@pytest.mark.parametrize(
    ("problem", "agent"),
    [
        (MODEL, ql.QLearning(**PATIENT)),
        (MODEL, ql.QLearning(**PATIENT, double=True, replay=1)),
        (MODEL, ql.Sarsa(**PATIENT, trace=0.5)),
        (SHOP, ql.QLearning(**PATIENT)),
        (SHOP, ql.QLearning(**PATIENT, features=ql.Bins(6, bounds=[(0, 6)]))),
    ],
)
def test_afterstates_converge_to_the_exact_values(problem, agent):
    run = ql.train(problem, agent, steps=600_000)
    exact = ql.solve(MODEL, epsilon=0.5 * agent.on_policy).policy
    for stock in range(6):
        assert run.policy.values(stock) == pytest.approx(exact.values(stock), abs=0.25)
    assert run.policy.values(1)[2] + 4 == pytest.approx(run.policy.values(3)[0], abs=1e-12)


def test_one_step_teaches_every_move_to_its_afterstate(load):
    learner = ql.Learner(load("nim", piles=(3, 3)), ql.QLearning(afterstates=True, alpha=0.5))
    learner.observe((0, 2), (1, 1), 0.0, (0, 1), False)  # leaves the last stick, and so loses
    learner.observe((3, 2), (0, 3), 0.0, (0, 2), False)
    assert learner.policy.values((0, 3))[1, 1] == learner.policy.values((3, 2))[0, 3] == -0.5


def test_a_policy_answers_in_new_states_by_their_afterstates(tmp_path):
    start = ql.Simulator(reset, lambda s, a, rng: (0, a * a, True), 6, gamma=0.8, after=after)
    policy = ql.train(start, ql.QLearning(**PATIENT), steps=5000).policy
    policy.save(path := tmp_path / "shop.npz")
    expected = {0: policy.values(0)[4] + 8, 1: policy.values(0)[5] + 8}
    assert ql.Policy.load(path, problem=SHOP).values(4) == pytest.approx(expected)
    assert policy.values(4) == pytest.approx(expected)
    with pytest.raises(ql.UnknownStateError):
        ql.Policy.load(path).act(4)


def test_a_resumed_run_shares_as_it_did(tmp_path):
    agent = ql.QLearning(**PATIENT)
    ql.train(SHOP, agent, steps=3).save(path := tmp_path / "run.npz")
    np.testing.assert_array_equal(
        ql.train(SHOP, steps=500, resume=path).q, ql.train(SHOP, agent, steps=500).q
    )


def test_an_error_in_after_reaches_the_user():
    broken = ql.Simulator(
        reset, step, 6, gamma=0.8, legal=legal, after=lambda s, a: (1 / (s - 2), 0)
    )
    with pytest.raises(ZeroDivisionError):
        ql.train(broken, ql.QLearning(**PATIENT), steps=1000)
    with pytest.raises(ql.QlearnError, match="afterstate alone"):
        ql.train(SHOP, ql.QLearning(**PATIENT, features=ql.Features(lambda s, a: [1], 1)), steps=9)


def mirror(state, action):
    return 21 - state, {"left": "right", "right": "left"}[action]


@pytest.mark.parametrize("symmetry", [mirror, lambda s, a: mirror(s, a) if s > 10 else (s, a)])
def test_a_symmetry_shares_values(load, symmetry):
    chain = load("chain-walk", states=20, max_steps=10)
    run = ql.train(chain, ql.QLearning(symmetry=symmetry, epsilon=1), steps=400_000)
    np.testing.assert_array_equal(run.q, run.q[::-1, ::-1])
    np.testing.assert_allclose(run.q, ql.solve(chain).q, atol=0.15)


@pytest.mark.parametrize(
    "agent",
    [None, ql.QLearning(afterstates=True), ql.QLearning(afterstates=True, trace=0.5, epsilon=1)],
)
def test_self_play_finds_the_xor_rule(load, agent):
    nim = load("nim", piles=(2, 4, 5))
    policy, solution = ql.train(nim, agent, steps=300_000).policy, ql.solve(nim)
    for piles in filter(any, nim.states):
        winning = functools.reduce(operator.xor, piles) != 0
        assert solution.v[nim.states.index(piles)] == (1 if winning else -1)
        if winning:
            assert functools.reduce(operator.xor, nim.after(piles, policy.act(piles))[0]) == 0


@functools.cache
def minimax(board):
    lines = [board[n : n + 3] for n in (0, 3, 6)] + [board[n::3] for n in range(3)]
    if {"XXX", "OOO"} & {*lines, board[::4], board[2:7:2]}:
        return -1
    mark = "XO"[board.count("X") > board.count("O")]
    return max(
        (-minimax(board[:n] + mark + board[n + 1 :]) for n in range(9) if board[n] == "."),
        default=0,
    )


def test_self_play_is_perfect_at_tic_tac_toe(load):
    game = load("tic-tac-toe")
    run = ql.train(game, ql.QLearning(afterstates=True))
    boards = [
        board for board, over in zip(game.states, game.rules.terminal, strict=True) if not over
    ]
    assert len(boards) == 4520
    assert all(-minimax(game.after(x, run.policy.act(x))[0]) == minimax(x) for x in boards)
    assert (run.value, run.evaluation.second_value, run.evaluation.mistakes) == (0, 0, [])
    naive = ql.evaluate(game, lambda board: board.index("."))
    assert (naive.value, naive.second_value) == (-1, -1)
    assert naive.mistakes


def test_returns_are_the_first_players(load):
    run = ql.train(load("nim", piles=(2, 2)), ql.QLearning(epsilon=1), episodes=200)
    np.testing.assert_array_equal(run.returns, np.where(run.lengths % 2 == 1, 1, -1))


def test_against_an_opponent(load):
    nim = load("nim", piles=(2, 2))
    perfect = ql.solve(nim).policy
    assert ql.solve(nim.against(perfect)).value == -1
    assert ql.solve(nim.against(perfect, first=False)).value == 1
    # Taking one stick leaves (1, 2), from which one of three random replies wins.
    assert ql.solve(nim.against("random")).value == pytest.approx(1 / 3)
    with pytest.raises(ql.QlearnError, match="not legal"):
        nim.against(lambda piles: (0, 2))


def test_a_simulated_game():
    rules = ql.Simulator(
        lambda rng: 10,
        lambda sticks, taken, rng: (sticks - taken, float(sticks == taken), sticks == taken),
        [1, 2, 3],
        gamma=1,
        legal=lambda sticks, taken: taken <= sticks,
    )
    game = ql.TurnBased(rules)
    policy = ql.train(game, ql.QLearning(epsilon=1), steps=50_000).policy
    assert [policy.act(n) for n in (10, 9, 7, 6, 5, 3)] == [2, 1, 3, 2, 1, 3]
    assert ql.evaluate(game.against("random"), policy, episodes=100).score == 1


def test_trucks_match_the_optimum_and_beat_a_rule_of_thumb(load):
    depot = load("trucks", trucks=2, capacity=6)

    def fullest_that_fits(state):
        fitting = [n for n in range(2) if state[n] + state[2] <= 6]
        return max(fitting, key=state.__getitem__, default="courier")

    run = ql.train(depot, ql.QLearning(afterstates=True))
    assert run.value == pytest.approx(ql.solve(depot).value, rel=0.01)
    assert ql.evaluate(depot, run.policy, baseline=fullest_that_fits).gain > 0.02 * abs(run.value)


@pytest.mark.parametrize(
    ("typed", "score"), [(["nonsense", "1 1", "0,1", "1,1"], 1), (["1,2"], -1)]
)
def test_a_person_plays_the_policy(load, monkeypatch, capsys, typed, score):
    nim, answers = load("nim", piles=(1, 2)), iter(typed)
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    assert ql.play(nim, ql.solve(nim).policy) == score
    assert ("You win" if score > 0 else "The policy wins") in capsys.readouterr().out
