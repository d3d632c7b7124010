"""Published experiments. Each module's `run(ax, runs)` draws one and returns its findings."""

import contextlib
import functools
import importlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from qlearn import checks
from qlearn.errors import QlearnError, QlearnWarning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from qlearn.reproduce.findings import Finding

EXPERIMENTS = {
    "small-cliff": "Exact values, routes and single updates on a 4×6 cliff",
    "six-coins": "The largest of six estimates is biased, and the double estimate is not",
    "toy-text": "Optimal values of Gymnasium's Taxi, FrozenLake and CliffWalking",
    "grid-4x3": "Optimal action values of the slippery 4×3 grid",
    "windy-grid": "Sutton and Barto, example 6.5: Sarsa in the wind",
    "cliff-walking": "Sutton and Barto, example 6.6: Sarsa and Q-learning on the cliff",
    "step-sizes": "Sutton and Barto, figure 6.3: the first 100 episodes, by step size",
    "maximisation-bias": "Sutton and Barto, figure 6.5: Q-learning and double Q-learning",
    "dyna-maze": "Sutton and Barto, figure 8.2: planning shortens learning",
    "mountain-car": "Sutton and Barto, figure 10.2: Sarsa with tile coding",
    "baird": "Baird's counterexample: off-policy updates on features diverge",
    "short-corridor": "Where states look alike, the best policy is a random one",
    "nim": "Self-play on afterstates finds the rule of Nim",
    "chain-walk": "Lagoudakis and Parr: least-squares policy iteration on a chain",
    "pendulum": "Lagoudakis and Parr: balancing a pendulum from random episodes",
    "mountain-car-lspi": "Least-squares policy iteration on tiles, and its ridge",
    "pacman": "Q-learning on four features, after 50 games",
    "collusion": "Calvano and others: two Q-learners learn to keep prices high",
    "2048": "Afterstate values on 6-tuples, after 100,000 games (slow)",
    "tetris": "The BCTS weights, and noisy cross-entropy search (slow)",
}


def experiment(name: str, runs: object = None) -> Callable[["Axes"], list["Finding"]]:
    """The experiment, with `runs` in place of its published number if that is given."""
    if name not in EXPERIMENTS:
        raise QlearnError(
            f"There is no experiment {name!r}.{checks.suggestion(name, EXPERIMENTS)} "
            "`qlearn reproduce` lists them."
        )
    module = ("game_" if name[0].isdigit() else "") + name.replace("-", "_")
    run: Callable[..., list[Finding]] = importlib.import_module(f"{__name__}.{module}").run
    if runs is None:
        return run
    if "runs" not in inspect.signature(run).parameters:
        raise QlearnError(f"{name} has no number of runs to change.")
    return functools.partial(run, runs=checks.whole("runs", runs))


@contextlib.contextmanager
def whole_runs_only() -> Iterator[None]:
    """After Ctrl-C a verb warns and returns what it has, but an experiment must stop."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*interrupted", QlearnWarning)
        try:
            yield
        except QlearnWarning as warning:
            if "interrupted" not in str(warning):
                raise
            raise KeyboardInterrupt from None
