"""Exact answers for two players who take turns: perfect play, and a policy's worst case."""

import functools

import numpy as np

from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.planning import deciders
from qlearn.planning.deciders import Decider
from qlearn.planning.evaluation import Evaluation
from qlearn.planning.exact import reachable
from qlearn.planning.models import back_up, first_within, largest, model_of, rounding_factor
from qlearn.planning.solution import Solution
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import ValueTable
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.views import text

_TOLERANCE = 1e-9
_MOST_SWEEPS = 1_000_000


def _rules_of(game: Problem) -> MDP:
    if not isinstance(rules := game.rules, MDP):
        raise QlearnError(
            f"{game.name} can only be sampled, so the best reply is unknown. Evaluate on "
            "game.against(opponent)."
        )
    return rules


def _expected(q: Floats, shares: Floats) -> Floats:
    expected: Floats = (np.where(shares > 0, q, 0.0) * shares).sum(axis=1)
    return expected


def _settle(rules: MDP, shares: Floats | None, tolerance: float) -> tuple[Floats, Floats, float]:
    """The mover's action values and the rival's, and a bound on their error. The mover acts with
    the probabilities `shares`, or plays its best; the rival always plays its best."""
    model, gamma, states = model_of(rules), rules.gamma, len(rules.states)
    own, rival, noise = np.zeros(states + 1), np.zeros(states + 1), 0.0
    sweeps = min(states + 2, _MOST_SWEEPS) if gamma == 1 else _MOST_SWEEPS
    for _ in range(sweeps):
        mine = back_up(model, gamma, -rival)
        theirs = mine if shares is None else back_up(model, gamma, -own)
        new = mine.values
        if shares is not None:
            new = np.append(np.where(rules.terminal, 0.0, _expected(mine.q, shares)), 0.0)
        change = max(np.abs(new - own).max(), np.abs(theirs.values - rival).max())
        own, rival = new, theirs.values
        noise = gamma * noise + rounding_factor(model) * (largest(model.rewards) + largest(own))
        # From values of 0, sweep k gives the values of the game cut off after k moves.
        if change == 0 or (gamma < 1 and gamma * change <= tolerance * (1 - gamma)):
            return mine.q, theirs.q, float(noise + (gamma * change / (1 - gamma) if change else 0))
    raise QlearnError(
        f"The game's values were still changing after {sweeps:,} moves, so it can go on for ever. "
        "Use a gamma further below 1."
    )


def solve_game(game: Problem, tolerance: float = _TOLERANCE) -> Solution:
    rules = _rules_of(game)
    q, _, bound = _settle(rules, None, tolerance)
    v = q.max(axis=1)
    policy = Policy(ValueTable.on(game, rules.states, q, first_within(q, v, 2 * bound)))
    return Solution(rules, policy, q, v, float(rules.start @ v), bound, "minimax", 0.0, None)


class WorstCase(Evaluation):
    """`value` is the policy's when it moves first, against the best reply to it; `second_value`
    is the same when it moves second. `mistakes` lists the states where it plays imperfectly.
    """

    exact = True

    def __init__(
        self,
        game: Problem,
        policy: Decider,
        baseline: Decider | None,
        epsilon: float,
        horizon: int | None,
    ) -> None:
        if epsilon or horizon:
            raise QlearnError("For epsilon or a horizon, evaluate on game.against(opponent).")
        super().__init__(game, None)
        self._rules = rules = _rules_of(game)
        live = reachable(model_of(rules), rules)
        own = deciders.tabulate(policy, "policy", rules.states, rules.actions, rules.legal, live)
        for failure in own.failures.values():
            raise failure
        self._live, self._guesses = np.flatnonzero(live), int(own.unknown.sum())
        self._shares = own.probabilities(len(rules.actions))
        self._q, rival, _ = _settle(rules, self._shares, _TOLERANCE)
        self.value = float(rules.start @ self.v)
        self.second_value = -float(rules.start @ rival.max(axis=1))
        self.interval = self.value, self.value
        if baseline is not None:
            self.baseline_value = WorstCase(game, baseline, None, 0.0, None).value
            self.gain = self.value - self.baseline_value
            self.gain_interval = self.gain, self.gain

    @property
    def q(self) -> Floats:
        return self._q

    @property
    def v(self) -> Floats:
        return _expected(self._q, self._shares)

    @property
    def score(self) -> float:
        return self.value

    @property
    def end_chance(self) -> float:
        return float("nan")

    @functools.cached_property
    def mistakes(self) -> list[object]:
        best, live = solve_game(self.problem), self._live
        loss = best.v[live] - _expected(best.q, self._shares)[live]
        return [
            self._rules.states[state] for state in live[loss > 2 * best.error_bound + _TOLERANCE]
        ]

    def describe_value(self) -> str:
        return f"{text.figure(self.value)} moving first against the best reply, exact"

    def describe_score(self) -> str:
        first, second = text.figure(self.value), text.figure(self.second_value)
        return f"{first} moving first and {second} moving second, at worst"

    def caveats(self) -> list[tuple[str, str]]:
        positions = text.count(len(self._live), "position")
        play = f"perfect in all {positions}"
        if self.mistakes:
            play = (
                f"a mistake in {len(self.mistakes):,} of {positions}, such as {self.mistakes[0]!r}"
            )
        unseen = (
            f"the policy never saw {self._guesses:,} of them; the first legal action was used there"
        )
        return [("Play", play), *[("Guesses", unseen)] * bool(self._guesses)]
