import numpy as np
import pytest

import qlearn as ql
from qlearn.catalog.pacman.maze import load_maze


def corridor(row):
    return ql.load("pacman", maze="\n".join(["%" * len(row), row, "%" * len(row)]))


def rewards(game, actions):
    rng = np.random.default_rng(0)
    state, found = game.reset(rng), []
    for action in actions:
        state, reward, over = game.step(state, action, rng)
        found.append(reward)
    return found, over, state


def test_scores():
    assert rewards(corridor("%P. .%"), ["right"] * 3)[:2] == ([9, -1, 509], True)
    assert rewards(corridor("%.P G%"), ["right"])[:2] == ([-501], True)
    assert rewards(corridor("%.PG%"), ["right"])[:2] == ([-501], True)  # they cannot swap places
    found, over, state = rewards(corridor("%.Po  G%"), ["right", "right"])
    assert (found, over, state.scared.tolist(), state.ghosts.tolist()) == (
        [-1, 199],
        False,
        [0],
        [14],
    )


def test_ghosts_stay_scared_for_forty_moves():
    game = corridor("%.Po%G %")
    assert [rewards(game, ["right"] + ["stay"] * n)[2].scared[0] for n in (0, 38, 39)] == [39, 1, 0]


def test_ghosts_reverse_only_when_forced():
    game = corridor("%.P%G  %")
    assert [rewards(game, ["stay"] * n)[2].ghosts[0] % 8 for n in range(1, 7)] == [5, 6, 5, 4, 5, 6]


def test_features_by_hand():
    game = corridor("%.P.G  %")
    state = game.reset(np.random.default_rng(0))
    assert game.legal_in(state).tolist() == [False, True, False, True, True]
    amounts = {a: 10 * game.features.function(state, a) for a in ("left", "stay", "right")}
    np.testing.assert_allclose(amounts["left"], [1, 0, 1, 0, 3 / 24, 1, 1, 1])
    np.testing.assert_allclose(amounts["stay"][:5], [1, 0, 0, 1 / 24, 2 / 24])
    np.testing.assert_allclose(amounts["right"][:3], [1, 1, 0])


def wins(game, policy, seed):
    endings = ql.evaluate(game, policy, episodes=100, seed=seed).endings()
    assert all(x.state.food.sum() == 1 for x in endings if x.reward > 400)
    return np.mean([x.reward > 400 for x in endings])


def test_fifty_games_teach_it_to_win_here_and_elsewhere(load):
    game, agent = load("pacman"), ql.QLearning(alpha=0.2, epsilon=0.05)
    assert (game.maze.width, game.maze.height, len(game.maze.ghosts)) == (20, 11, 2)
    policies = [ql.train(game, agent, episodes=50, seed=seed).policy for seed in range(10)]
    assert np.mean([wins(game, x, 100 + seed) for seed, x in enumerate(policies)]) >= 0.9
    assert wins(load("pacman", maze="harbour"), policies[0], 0) > 0.8


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_maze_file_as_people_save_it(tmp_path, encoding):
    (path := tmp_path / "own.maze").write_bytes(
        "\r\n%%%%% \r\n%P .%\r\n%%%%%\r\n\r\n".encode(encoding)
    )
    maze = load_maze(path)
    assert (maze.width, maze.height, maze.pacman, maze.distances[6, 8]) == (5, 3, 6, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%%%%\n%P.\n%%%%", "line 2: it has 3 cells"),
        ("%%%%\n%Px%\n%%%%", "line 2: 'x'"),
        ("%%%%\n%P..\n%%%%", "walls"),
        ("%%%%\n%..%\n%%%%", "one P"),
        ("%%%%%\n%P%.%\n%%%%%", "cannot reach the food in row 2, column 4"),
        (("%" * 100 + "\n") * 100, "10,000 cells"),
        ("clasic", "Did you mean 'classic'"),
    ],
)
def test_bad_mazes(text, message):
    with pytest.raises(ql.QlearnError, match=message):
        ql.load("pacman", maze=text)
