"""`qlearn train` on a game for several players."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qlearn as ql
from qlearn.cli import output
from qlearn.errors import QlearnError


def seated(game: Any, learner: Any, rival: str) -> list[Any]:
    from qlearn.loading import load_policy

    if not isinstance(game, ql.Game):
        raise QlearnError("--rival is for a game whose players move at once.")
    return [learner or ql.QLearning(), *[load_policy(rival)] * (game.players - 1)]


def files_of(game: Any, rival: str | None) -> Callable[[Path], list[Path]] | None:
    """A game's run is saved as a file for each learner."""
    if not isinstance(game, ql.Game):
        return None
    learners = range(game.players if rival is None else 1)
    return lambda out: [ql.GameRun.path_for(out, seat) for seat in learners]


def show(run: Any, out: Path | None, json: bool) -> None:
    if json:
        facts = output.attributes(run, "steps seed stopped state earned payoffs gains cycle")
        policies = [
            output.policy_as_json(x) if isinstance(x, ql.Policy) else None for x in run.policies
        ]
        answers = (
            [run.deviation(n)._asdict() for n in range(run.game.players)] if run.cycle else None
        )
        output.show_json(
            {"gamma": run.game.gamma, **facts, "policies": policies, "deviations": answers}
        )
    else:
        saved = (
            "" if out is None else f"Saved each learner's policy, as in {run.path_for(out, 0)}\n\n"
        )
        print(f"{saved}{run}")
