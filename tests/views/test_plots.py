"""What is drawn is read back from the axes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import qlearn as ql

PLAIN = ql.QLearning(alpha=0.5, epsilon=0.1)


@pytest.fixture
def ax():
    """It must render, with both axes named."""
    figure = Figure()
    yield (axes := figure.subplots())
    figure.draw_without_rendering()
    assert axes.get_xlabel()
    assert axes.get_ylabel()


@pytest.fixture
def run(cliff):
    return ql.train(cliff, PLAIN, episodes=205)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def legend(ax):
    return [label.get_text() for label in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("name", "state", "x", "y"),
    [
        ("cliff", "B2", "B", "2"),
        ("grid-4x3", (3, 2), "3", "2"),
        ("grid-4x3", (4, 2), "4", "2"),
        ("windy-grid", (1, 6), "6", "1"),
        ("FrozenLake-v1", 9, "1", "2"),
        ("car-rental", (4, 18), "4", "18"),
    ],
)
def test_a_value_lies_where_its_ticks_say(load, ax, name, state, x, y):
    solution = ql.solve(load(name))
    assert solution.plot_values(ax=ax) is ax
    column, row = (
        int(axis.get_ticklocs()[ticks(axis).index(at)])
        for axis, at in ((ax.xaxis, x), (ax.yaxis, y))
    )
    assert ax.images[-1].get_array()[row, column] == max(solution.policy.values(state).values())


def test_arrows_point_the_way_of_the_actions(load, ax):
    solution = ql.solve(load("FrozenLake-v1"))
    arrows = solution.plot_policy(ax=ax).collections[-1]
    gymnasiums = {(-1, 0): 0, (0, 1): 1, (1, 0): 2, (0, -1): 3}
    drawn = {
        int(4 * y + x): gymnasiums[u, v]
        for x, y, u, v in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True)
    }
    assert drawn == {
        state: solution.policy.act(state) for state in set(range(16)) - {5, 7, 11, 12, 15}
    }
    assert ax.yaxis_inverted()


def test_routes_share_a_map(cliff, ax):
    ql.solve(cliff).plot_route(label="Bold", ax=ax)
    ql.solve(cliff, epsilon=0.1).plot_route(label="Wary", ax=ax)
    assert legend(ax) == ["Bold: 7 moves", "Wary: 9 moves"]
    assert ax.lines[0].get_xydata().tolist() == [[0, 3], *([x, 2] for x in range(6)), [5, 3]]


def test_a_route_that_goes_round_says_so(cliff, ax):
    ql.solve(cliff.replace(gamma=0)).plot_route(ax=ax)
    assert legend(ax) == ["Route: 4 moves, then round again"]


def test_states_off_a_grid_are_drawn_in_a_row(load, ax):
    solution = ql.solve(load("gambler"))
    x, y = solution.plot_values(ax=ax).lines[0].get_data()
    assert y[list(x).index(50)] == pytest.approx(0.4)
    with pytest.raises(ql.QlearnError, match="needs a grid"):
        solution.plot_route()


def test_a_runs_curve_averages_every_episode(run, ax):
    x, y = run.plot(window=10, ax=ax).lines[0].get_data()
    assert (x[0], y[0]) == (10, run.returns[:10].mean())
    assert (x[-1], y[-1]) == (205, run.returns[200:].mean())


def test_visits_add_up_to_the_steps(run, ax):
    assert run.plot_visits(ax=ax).images[-1].get_array().sum() == run.steps


def test_a_studys_lines_differ_without_colour_and_names_stay_text(cliff, ax):
    names = ["_first", r"$\nonsense$", "third"]
    study = ql.sweep(cliff, dict.fromkeys(names, PLAIN), seeds=3, episodes=40)
    lines = study.plot(ax=ax).lines
    assert legend(ax) == ["_first", r"\$\nonsense\$", "third"]
    assert (
        len({line.get_linestyle() for line in lines}) == len({x.get_marker() for x in lines}) == 3
    )
    np.testing.assert_allclose(lines[0].get_ydata(), study.returns[0].mean(axis=0))
    assert len(ax.collections) == 3


def test_sensitivity_is_drawn_in_the_settings_order(cliff, ax):
    study = ql.sweep(cliff, PLAIN, grid={"alpha": [0.5, 0.01, 0.1]}, seeds=3, episodes=10)
    x, y = study.plot_sensitivity("alpha", ax=ax).lines[0].get_data()
    assert (list(x), ax.get_xscale()) == ([0.01, 0.1, 0.5], "log")
    np.testing.assert_allclose(y, study.mean_return.mean(axis=1)[[1, 2, 0]])


def test_distance_is_drawn_though_early_policies_never_end(cliff, ax):
    study = ql.sweep(cliff, PLAIN, seeds=6, episodes=60, checkpoints=12)
    distances = study.plot_distance(ax=ax).lines[0].get_ydata()
    assert (distances[0], distances[-1]) == (np.inf, 0)


def test_weights_are_drawn_over_the_problems_bounds(load, ax):
    run = ql.train(load("mountain-car"), ql.Sarsa(alpha=0.05, epsilon=0), episodes=20)
    values = run.plot_values(ax=ax).images[-1].get_array()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("position", "velocity")
    assert values[25, 20] == pytest.approx(max(run.policy.values((-0.48, 0.0)).values()))
    with pytest.raises(ql.QlearnError, match="counts no visits"):
        run.plot_visits()
