"""The result of `train` on a game: what the players settled into, and how it stands up."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError
from qlearn.files.atomic import PathLike
from qlearn.games.match import STABLE, Match
from qlearn.learning import training
from qlearn.learning.trainer import BUDGET, INTERRUPTED
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN, ValueTable, shares_of
from qlearn.problems.labels import Label
from qlearn.views import text

Moves = tuple[Label, ...]

_SHOWN_PERIODS, _MOST_SWEEPS = 10, 100_000


class Deviation(NamedTuple):
    """`moves` has the period before the forced move, that move, and what greedy play makes of it.
    `gain` is what it adds to the player's discounted payoff. `forced` is false if there was
    no such move to force."""

    player: int
    moves: list[Moves]
    payoffs: Floats
    gain: float
    forced: bool


class GameRun:
    """`stopped` is "stable", "budget" or "interrupted". `earned` is each player's mean payoff while
    learning. The other figures are of greedy play, from the state where learning stopped."""

    def __init__(self, match: Match, stopped: str) -> None:
        self.game, self.players, self.seed = match.game, match.lineup.players, match.seed
        self.steps, self.stopped, self._match = match.steps, stopped, match
        self.state = self.game.states[match.state]
        self._solved: dict[int, tuple[Any, Floats]] = {}
        self.earned = match.totals / max(match.steps, 1)

    @functools.cached_property
    def _learned(self) -> dict[int, Policy]:
        trainers = ((n, x) for n, x in enumerate(self._match.trainers) if x is not None)
        return {n: training.result_of(x, self.seed, INTERRUPTED).policy for n, x in trainers}

    @functools.cached_property
    def policies(self) -> list[Any]:
        """A learner's greedy policy, or the policy that a fixed player was given as."""
        return [self._learned.get(n, player) for n, player in enumerate(self.players)]

    @functools.cached_property
    def _shares(self) -> list[Floats]:
        """Where a learner has tried nothing, it takes its first action."""

        def greedy(table: ValueTable) -> Floats:
            return shares_of(
                np.where(table.choices == UNKNOWN, 0, table.choices), len(table.actions)
            )

        fixed = self._match.fixed
        return [
            fixed[n] if n in fixed else greedy(self._learned[n].table)
            for n in range(self.game.players)
        ]

    @functools.cached_property
    def _joint_moves(self) -> list[int] | None:
        """By state; None if some player draws its moves."""
        if any(shares.max(axis=1).min() < 1 for shares in self._shares):
            return None
        choices = [shares.argmax(axis=1) for shares in self._shares]
        moves: list[int] = np.ravel_multi_index(choices, self.game.shape).tolist()  # type: ignore[attr-defined,assignment,unused-ignore]
        return moves

    @functools.cached_property
    def _cycle_states(self) -> list[int] | None:
        if (joint_moves := self._joint_moves) is None:
            return None
        path, state = dict[int, int](), self._match.state
        while state not in path:
            path[state] = len(path)
            state = self.game.following(state, joint_moves[state])
        return list(path)[path[state] :]

    @property
    def cycle(self) -> list[Moves] | None:
        """The joint moves that greedy play repeats for ever; None if some player draws its
        moves."""
        if self._cycle_states is None or self._joint_moves is None:
            return None
        return [self.game.moves(self._joint_moves[state]) for state in self._cycle_states]

    @functools.cached_property
    def _occupancy(self) -> Floats:
        """The share of periods that greedy play spends in each state, in the long run."""
        count = len(self.game.states)
        if self._cycle_states is not None:
            return np.bincount(self._cycle_states, minlength=count) / len(self._cycle_states)
        states, joints, chances = self.game.joint_chances(self._shares)
        following = self.game.following(states, joints)
        shares = np.eye(1, count, self._match.state)[0]
        for _ in range(_MOST_SWEEPS):  # standing still half of the time keeps a cycle from beating
            before = shares
            shares = (shares + np.bincount(following, shares[states] * chances, count)) / 2
            if np.abs(shares - before).sum() < 1e-13:
                return np.asarray(shares)
        raise QlearnError("Greedy play mixes too slowly for its long-run payoffs to be found.")

    @functools.cached_property
    def payoffs(self) -> Floats:
        """Each player's mean payoff in a period of greedy play, in the long run."""
        states, joints, chances = self.game.joint_chances(self._shares)
        table = self.game.payoffs.reshape(self.game.players, -1)
        return np.asarray((table[:, joints] * (self._occupancy[states] * chances)).sum(axis=1))

    def _values(self, player: int) -> tuple[Any, Floats]:
        """The player's problem against the others as they are, and its own values there."""
        from qlearn.planning.exact import chain_values
        from qlearn.planning.models import mixed_chain, model_of

        if player not in self._solved:
            problem = self.game.problem_of(player, self._shares)
            chain = mixed_chain(model_of(problem), self._shares[player])
            self._solved[player] = problem, chain_values(chain, problem.gamma)
        return self._solved[player]

    def best_response(self, player: int) -> Any:
        """The solution of the player's problem, when the others keep to their policies."""
        from qlearn.planning.solution import solve

        return solve(
            self._values(self.game.seat(player))[0],
            tolerance=1e-9 * max(1.0, np.abs(self.game.payoffs).max() / (1 - self.game.gamma)),
        )

    @functools.cached_property
    def gains(self) -> Floats:
        """What each player's best response would add to its discounted payoff, on average over the
        states of the long run. All are 0 in an equilibrium."""

        def gain(player: int) -> float:
            best = self.best_response(player)
            found = float(self._occupancy @ (best.v - self._values(player)[1][:-1]))
            return found if found > 2 * best.error_bound + 1e-9 else 0.0

        return np.array([gain(player) for player in range(self.game.players)])

    def _alternatives(self, player: int, state: int) -> Ints:
        """For each of the player's actions, the joint move when the others play greedily."""
        assert self._joint_moves is not None
        digits: list[Any] = list(np.unravel_index(self._joint_moves[state], self.game.shape))
        digits[player] = np.arange(self.game.shape[player])
        return np.asarray(np.ravel_multi_index(digits, self.game.shape))

    def deviation(self, player: int = 0, action: Label = None, periods: int = 15) -> Deviation:
        """Force one move on a player in the cycle, and let greedy play answer. Of all periods and,
        unless `action` is given, all moves, it is the change that pays most at once."""
        game, player = self.game, self.game.seat(player)
        if (cycle := self._cycle_states) is None or (joint_moves := self._joint_moves) is None:
            raise QlearnError("A player draws its moves, so play has no cycle to deviate from.")
        table = game.payoffs.reshape(game.players, -1)
        usual = np.array([[joint_moves[state]] for state in cycle])
        options = np.array([self._alternatives(player, state) for state in cycle])
        extra = table[player, options] - table[player, usual]
        if action is None:
            wanted = extra > 0
        else:
            wanted = np.arange(game.shape[player]) == game.actions[player].index(action)
        extra = np.where(wanted & (options != usual), extra, -np.inf)
        period, move = divmod(int(extra.argmax()), game.shape[player])

        state, gain = cycle[period], 0.0
        joints = [joint_moves[cycle[period - 1]], joint_moves[state]]
        if forced := bool(extra[period, move] > -np.inf):
            joints[1], values = int(options[period, move]), self._values(player)[1]
            ahead = game.gamma * values[game.following(state, joints[1])]
            gain = float(table[player, joints[1]] + ahead - values[state])
        for _ in range(checks.whole("periods", periods, 1, 1_000_000) - 1):
            state = game.following(state, joints[-1])
            joints.append(joint_moves[state])
        return Deviation(player, list(map(game.moves, joints)), table[:, joints].T, gain, forced)

    def save(self, path: PathLike) -> None:
        """Write each learner's policy, to the path with its seat added: run-0.npz, run-1.npz."""
        for number, policy in self._learned.items():
            policy.save(self.path_for(path, number))

    @staticmethod
    def path_for(path: PathLike, player: int) -> Path:
        return Path(path).with_stem(f"{Path(path).stem}-{player}")

    def __repr__(self) -> str:
        stop = {
            STABLE: f"every greedy policy had stood for {self._match.unchanged:,}",
            BUDGET: "the budget was used up",
            INTERRUPTED: "it was interrupted",
        }[self.stopped]
        facts = [("Learned", f"{text.count(self.steps, 'period')}, seed {self.seed}; {stop}")]
        if (cycle := self.cycle) is None:
            facts.append(("Cycle", "none, as a player draws its moves"))
        else:
            facts.append(("Cycle", f"{text.count(len(cycle), 'period')}: {_path(cycle)}"))
            seats = range(self.game.players)
            facts += [(f"If {n} deviates", _story(self.deviation(n))) for n in seats]
        figures = zip(self.earned, self.payoffs, self.gains, strict=True)
        rows = [(n, *map(text.figure, row)) for n, row in enumerate(figures)]
        table = text.table(
            [("player", "payoff while learning", "in greedy play", "a best response gains"), *rows]
        )
        return text.report(f"{self._match.lineup!r} on {self.game!r}", facts, table)


def _story(answer: Deviation) -> str:
    if not answer.forced:
        return "no other move pays more at once"
    moves, lengths = answer.moves, range(1, _SHOWN_PERIODS)
    # It is shown up to where play only repeats what came so many periods earlier.
    ends = (
        end
        for end in range(2, _SHOWN_PERIODS + 1)
        if any(moves[end:] == moves[end - length : -length] for length in lengths[: end - 1])
    )
    path = _path(moves[: next(ends, len(moves))])
    verb = "gains" if answer.gain > 0 else "loses"
    return f"{path}, which {verb} it {text.figure(abs(answer.gain), 3)}"


def _path(moves: list[Moves]) -> str:
    shown = [f"({', '.join(map(str, joint))})" for joint in moves[:_SHOWN_PERIODS]]
    return " → ".join(shown + ["…"] * (len(moves) > _SHOWN_PERIODS))
