"""Each kind of feature, against its definition."""

import itertools
import pickle

import numpy as np
import pytest

import qlearn as ql
from qlearn.features.basis import Basis
from qlearn.features.bulk import rows_of_points
from qlearn.features.space import Space
from qlearn.problems.labels import Labels

BOUNDS = ((-1.0, 3.0), (10.0, 20.0), (0.0, 1.0))
POINTS = np.random.default_rng(0).uniform(*np.transpose(BOUNDS), (200, 3))
UNIT = (POINTS - np.transpose(BOUNDS)[0]) / np.ptp(BOUNDS, axis=1)


def matrix(features, points=POINTS, bounds=BOUNDS, is_open=False):
    names = tuple(f"x{n}" for n in range(len(bounds)))
    basis = Basis(features, Space(names, bounds, (is_open,) * len(bounds)), Labels([0]))
    rows = rows_of_points(basis, np.array(points, float))
    dense = np.zeros((len(points), basis.size))
    for line, (start, count) in zip(dense, rows.spans.tolist(), strict=True):
        amounts = rows.amounts[start : start + count] if len(rows.amounts) else 1
        np.add.at(line, rows.cells[start : start + count], amounts)
    return dense, basis


def test_fourier():
    multiples = np.array(list(itertools.product(range(4), repeat=3)))[:, ::-1]
    found, basis = matrix(ql.Fourier(3))
    np.testing.assert_allclose(found, np.cos(np.pi * UNIT @ multiples.T), atol=1e-12)
    assert basis.name(6) == "cos π(2 x0 + x1)"


def test_polynomial_terms_are_what_their_names_say():
    found, basis = matrix(ql.Polynomial(3))
    values = dict(zip(("x0", "x1", "x2"), (2 * UNIT - 1).T, strict=True)) | {"constant": 1}
    assert len(set(basis.names())) == 20
    for column, name in zip(found.T, basis.names(), strict=True):
        np.testing.assert_allclose(column, eval(name.replace("^", "**").replace("×", "*"), values))


def test_radial_basis_in_the_states_own_units():
    centres, sigma = np.array([[0, 12, 0.5], [2, 19, 0.1]]), np.array([1, 4, 0.5])
    expected = np.exp(-0.5 * (((POINTS[:, None] - centres) / sigma) ** 2).sum(axis=2))
    found, _ = matrix(ql.RadialBasis(centres, sigma))
    np.testing.assert_allclose(found, np.column_stack([np.ones(200), expected]))
    assert matrix(ql.RadialBasis((2, 3, 1)), [[3, 15, 0.5]])[0][0, 5] == 1


def test_bins():
    found, _ = matrix(ql.Bins((4, 5), parts=["x2", 0]))
    np.testing.assert_array_equal(
        found.argmax(axis=1), UNIT[:, 2] * 4 // 1 + UNIT[:, 0] * 5 // 1 * 4
    )
    assert (found.sum(axis=1) == 1).all()


def test_tiles_are_shared_in_proportion_to_nearness():
    line = (np.arange(64) + 0.5) / 64
    found, _ = matrix(ql.Tiles(8, 8), line[:, None], ((0.0, 1.0),))
    apart = np.abs(np.subtract.outer(range(64), range(64)))
    np.testing.assert_array_equal(found @ found.T, np.maximum(8 - apart, 0))


def test_hashed_tiles_generalise_as_unhashed_ones_would():
    points = np.random.default_rng(1).uniform(0.4, 0.5, (12, 7))
    found, _ = matrix(ql.Tiles(4, 8), points, ((0.0, 1.0),) * 7)
    shifts = np.outer(range(4), range(1, 14, 2)) % 4 / 4
    boxes = np.floor(points[:, None] * 8 + shifts)
    np.testing.assert_array_equal(
        found @ found.T, (boxes[:, None] == boxes).all(axis=3).sum(axis=2)
    )


def test_beyond_a_bound_counts_as_the_bound_unless_the_range_is_open():
    far = [[-1e300], [0], [1], [1.2], [2], [1e300]]
    assert matrix(ql.Bins(50), far, ((0.0, 1.0),))[0].argmax(axis=1).tolist() == [0, 0, *[49] * 4]
    bins = matrix(ql.Bins(50), far, ((0.0, 1.0),), is_open=True)[0].argmax(axis=1)
    assert (np.diff(bins[:5]) > 0).all()
    assert bins[5] == 49


def test_n_tuples_give_symmetric_boards_the_same_features():
    board = np.random.default_rng(0).integers(3, size=(3, 3))
    boards = [np.rot90(x, turns).ravel() for x in (board, board.T) for turns in range(4)]
    space = ((0.0, 2.0),) * 9
    found, _ = matrix(ql.NTuples([(0, 1, 2), (0, 4)], 3, "square"), boards, space)
    assert (found == found[0]).all()
    assert found[0].sum() == 16
    plain, basis = matrix(ql.NTuples([(0, 5)], 3), [[2, 0, 0, 0, 0, 1, 0, 0, 0]], space)
    assert basis.name(plain.argmax()) == "cells 0 5 hold 2 1"
    every = list(itertools.product(range(4), repeat=3))
    interleaved, basis = matrix(ql.NTuples([(2, 0, 1)], 4), every)
    names = [f"cells 2 0 1 hold {c} {a} {b}" for a, b, c in every]
    assert list(map(basis.name, interleaved.argmax(axis=1))) == names
    with pytest.raises(ql.QlearnError, match="whole numbers from 0 to 2"):
        matrix(ql.NTuples([(0, 5)], 3), [[3] * 9], space)


def test_joined_features_stand_side_by_side():
    own = ql.Features(lambda x: {"b": x[0]} if x[2] > 0.5 else ([0], [2.0]), ["a", "b"])
    kinds = ql.Tiles(2, 3), own, ql.Fourier(1)
    found, _ = matrix(kinds[0] + kinds[1] + kinds[2])
    np.testing.assert_array_equal(found, np.hstack([matrix(kind)[0] for kind in kinds]))
    high = UNIT[:, 2] > 0.5
    np.testing.assert_array_equal(matrix(own)[0].T, [2 * ~high, POINTS[:, 0] * high])


def test_features_are_plain_settings():
    agent = ql.Sarsa(features=[ql.Tiles(4, [3, 4], bounds=[(0, 1), (2, 3)]), ql.Fourier(2)])
    assert pickle.loads(pickle.dumps(agent)) == agent != ql.Sarsa(features=ql.Tiles(4))
    assert len({agent, pickle.loads(pickle.dumps(agent))}) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ql.Tiles(0), "tilings"),
        (lambda: ql.Tiles(bounds=[(1, 0)]), "low below high"),
        (lambda: ql.Tiles(parts=["speed"]), "no part 'speed'"),
        (lambda: ql.Tiles(8, (3, 4)), "2 entries, for 3"),
        (lambda: ql.Fourier(2000), "would need 8,012,006,001 weights"),
        (lambda: ql.NTuples([(0, 7)], 2), "only 3 numbers"),
        (lambda: ql.Features(lambda s, a, b: 0, 1), r"\(state, action\) or \(state\)"),
        (lambda: ql.Features(lambda s: [1, 2], 3), "must give 3 finite amounts"),
        (lambda: ql.Features(lambda s: [np.nan], 1), "finite"),
        (lambda: ql.Features(lambda s: ([5], [1.0]), 3), "numbers below 3"),
        (lambda: ql.Features(lambda s: {"z": 1}, ["a"]), "no feature 'z'"),
        (lambda: ql.Features(lambda s: [1, 1], 2, active=1), "active=1"),
        (lambda: ql.QLearning(features=len), "Wrap a function"),
    ],
)
def test_bad_features_are_named(make, message):
    with pytest.raises(ql.QlearnError, match=message):
        matrix(make())


@pytest.mark.parametrize("actions", [2, 37])
def test_values_are_the_weighted_sums_with_few_actions_and_many(actions):
    features = ql.Fourier(2) + ql.Tiles(3, 4)
    dense, _ = matrix(features)
    weights = np.random.default_rng(0).normal(size=(dense.shape[1], actions))
    problem = ql.Simulator(
        lambda rng: POINTS[0], lambda s, a, rng: (s, 0, True), actions, gamma=1, bounds=BOUNDS
    )
    policy = ql.Policy.from_weights(problem, weights.ravel(), features)
    found = [list(policy.values(point).values()) for point in POINTS]
    np.testing.assert_allclose(found, dense @ weights, atol=1e-12)
