"""2048 and Tetris, against plain versions that work cell by cell."""

import itertools

import numpy as np
import pytest

import qlearn as ql
from qlearn.catalog.tetris.board import PIECES
from qlearn.catalog.tetris.game import BCTS_WEIGHTS
from qlearn.problems.steppers import at_random, walk


def slide_left(row):
    tiles, slid, points = [x for x in row if x], [], 0
    while tiles:
        slid.append(tiles.pop(0))
        if tiles and tiles[0] == slid[-1]:
            slid[-1] = tiles.pop(0) + 1
            points += 2 ** slid[-1]
    return slid + [0] * (4 - len(slid)), points


def slide(board, direction):
    turns = (1, 2, 3, 0)[direction]
    rows, points = zip(
        *map(slide_left, np.rot90(np.reshape(board, (4, 4)), turns).tolist()), strict=True
    )
    return tuple(np.rot90(rows, -turns).ravel().tolist()), sum(points)


def test_2048(load):
    game, spawned = load("2048"), []
    for step in itertools.islice(walk(game, at_random(np.random.default_rng(0)), 0), 3000):
        assert step.legal.tolist() == [slide(step.state, x)[0] != step.state for x in range(4)]
        expected = slide(step.state, step.action)
        assert game.after(step.state, step.action) == expected
        (cell,) = np.flatnonzero(np.subtract(step.next_state, expected[0]))
        assert (expected[0][cell], step.reward) == (0, expected[1])
        assert step.terminated == all(
            slide(step.next_state, x)[0] == step.next_state for x in range(4)
        )
        spawned.append(step.next_state[cell])
    assert np.bincount(spawned) / 3000 == pytest.approx([0, 0.9, 0.1], abs=0.02)


def cells_of(board):
    return np.array([[column >> row & 1 for column in board] for row in range(14)], bool)


def dropped(board, piece, turn, left):
    cells = cells_of(board)
    shape = np.rot90(np.array([list(x) for x in list(PIECES.values())[piece]]) == "#", -turn)[::-1]
    (height, width), row = shape.shape, 10
    while row > 0 and not (cells[row - 1 : row - 1 + height, left : left + width] & shape).any():
        row -= 1
    cells[row : row + height, left : left + width] |= shape
    full = cells.all(axis=1)
    eroded = full.sum() * shape[full[row : row + height]].sum()
    return (
        np.vstack([cells[~full], np.zeros((4, 10), bool)])[:10],
        row + (height - 1) / 2,
        eroded,
        full.sum(),
    )


def measured(cells):
    walled = np.pad(cells, ((0, 0), (1, 1)), constant_values=True)
    holes = ~cells & (np.cumsum(cells[::-1], axis=0)[::-1] > 0)
    wells = sum(
        len(list(itertools.takewhile(np.logical_not, cells[row::-1, column])))
        for row, column in np.argwhere(~cells & walled[:, :-2] & walled[:, 2:])
    )
    heights = (cells * np.arange(1, 11)[:, None]).max(axis=0)
    return (
        np.diff(walled).sum(),
        np.diff(cells, axis=0, prepend=True, append=False).sum(),
        holes.sum(),
        wells,
        (cells & (np.cumsum(holes, axis=0) > 0)).sum(),
        holes.any(axis=1).sum(),
        len({x for x in np.diff(heights) if abs(x) <= 2}),
    )


def test_tetris(load):
    game, rng = load("tetris"), np.random.default_rng(0)
    policy, lines = ql.Policy.from_weights(game, BCTS_WEIGHTS), 0

    def sloppy(state, legal):
        return (
            at_random(rng)(state, legal)
            if rng.random() < 0.2
            else game.actions.index(policy.act(state))
        )

    for step in itertools.islice(walk(game, sloppy, 0), 600):
        cells, landing, eroded, cleared = dropped(*step.state, *game.actions[step.action])
        seen, _ = game.after(step.state, game.actions[step.action])
        np.testing.assert_array_equal(cells_of(step.next_state.board)[:10], cells)
        assert game.features.function(seen) == (landing, eroded, *measured(cells))
        assert step.reward == cleared
        assert step.terminated == (not game.legal_in(step.next_state).any())
        lines += cleared
    assert lines > 50
    empty = game.reset(rng)
    assert [game.legal_in(empty._replace(piece=n)).sum() for n in range(7)] == [
        17,
        9,
        34,
        17,
        17,
        34,
        34,
    ]


def test_the_published_weights_clear_the_published_lines(load):
    game = load("tetris")
    scores = ql.evaluate(game, ql.Policy.from_weights(game, BCTS_WEIGHTS), episodes=100).scores
    assert scores.mean() == pytest.approx(3800, abs=3 * 380)  # a game's deviation equals its mean
