"""A game that two or more players repeat without end, all moving at once."""

import copy
import functools
import itertools
import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats, Ints
from qlearn.errors import QlearnError
from qlearn.problems.labels import MISSING, Label, Labels
from qlearn.problems.mdp import MAX_OUTCOMES, MAX_STATES, MDP
from qlearn.problems.transitions import Transitions
from qlearn.views import text

MAX_PLAYERS = 8


class Game:
    """`payoffs` is a list with an array for each player, indexed by all players' actions; or a
    function from their actions to a payoff for each. `actions` has each player's labels or count.

    A state is a tuple of the players' actions in the last `memory` periods, oldest first. Play
    starts in a random state.
    """

    def __init__(
        self,
        payoffs: Any,
        actions: Sequence[int | Iterable[Label]] | None = None,
        *,
        gamma: float,
        memory: int = 1,
    ) -> None:
        self.name, self.gamma = "Game", _checked_gamma(gamma)
        self.memory = checks.whole("memory", memory, 0, 64)
        table = None if callable(payoffs) else _payoff_table(payoffs)
        if actions is None and table is not None:
            actions = table.shape[1:]
        if not isinstance(actions, list | tuple):
            raise QlearnError("actions must be a list with each player's actions, or their count.")
        self.players = checks.whole("The number of players", len(actions), 2, MAX_PLAYERS)
        self.actions = tuple(Labels.of(own, "action") for own in actions)
        self.shape = tuple(map(len, self.actions))
        self.joints = math.prod(self.shape)
        checks.whole("The number of joint moves", self.joints, 1, MAX_STATES)
        checks.whole(
            f"With memory {memory}, the number of states", self.joints**self.memory, 1, MAX_STATES
        )
        self.payoffs = self._tabulated(payoffs) if table is None else table
        if self.payoffs.shape[1:] != self.shape:
            raise QlearnError(
                f"The payoffs are for {self.payoffs.shape[1:]} actions, and there are {self.shape}."
            )
        self.payoffs.flags.writeable = False

    def _tabulated(self, function: Callable[..., Any]) -> Floats:
        table = np.empty((self.players, self.joints))
        for joint, moves in enumerate(itertools.product(*self.actions)):
            result = function(*moves)
            try:
                table[:, joint] = row = np.array(result, float).reshape(self.players)
            except (TypeError, ValueError):
                row = np.array(np.nan)
            if not np.isfinite(row).all():
                raise QlearnError(
                    f"payoffs{moves!r} must give {self.players} finite numbers, not "
                    f"{reprlib.repr(result)}."
                )
        return table.reshape(self.players, *self.shape)

    @functools.cached_property
    def states(self) -> Labels:
        return Labels(itertools.product(*self.actions * self.memory))

    def moves(self, joint: int) -> tuple[Label, ...]:
        return tuple(
            own[n] for own, n in zip(self.actions, np.unravel_index(joint, self.shape), strict=True)
        )

    def following(self, state: Any, joint: Any) -> Any:
        return (state * self.joints + joint) % len(self.states)

    def seat(self, player: object) -> int:
        return checks.whole("player", player, 0, self.players - 1)

    def mean_payoffs(self, player: int) -> Floats:
        """Of each of a player's actions, against rivals who act at random."""
        own = np.moveaxis(self.payoffs[self.seat(player)], player, 0)
        return np.asarray(own.reshape(len(own), -1).mean(axis=1))

    def shares(self, player: int, policy: Callable[[Label], Any]) -> Floats:
        """States × actions, from a function that gives an action or {action: probability}."""
        actions = self.actions[player]
        shares = np.zeros((len(self.states), len(actions)))
        for row, state in zip(shares, self.states, strict=True):
            chosen = getattr(policy, "probabilities", policy)(state)
            for action, share in chosen.items() if isinstance(chosen, dict) else [(chosen, 1)]:
                if (place := actions.find(action)) == MISSING:
                    raise QlearnError(
                        f"Player {player} chose {action!r} in state {state!r}. Its actions are "
                        f"{actions!r}."
                    )
                row[place] = checks.number("A probability", share, 0, 1)
            if abs(row.sum() - 1) > 0.001:
                raise QlearnError(
                    f"Player {player}'s probabilities in state {state!r} sum to {row.sum():.6g}."
                )
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def joint_chances(self, shares: Sequence[Floats]) -> tuple[Ints, Ints, Floats]:
        """The states, the joint moves that can be made in them, and their chances."""
        states, joints, chances = (
            np.arange(len(self.states)),
            np.zeros(len(self.states), int),
            np.ones(len(self.states)),
        )
        for own in shares:
            checks.whole(
                "The number of outcomes",
                np.count_nonzero(own, axis=1)[states].sum(),
                1,
                MAX_OUTCOMES,
            )
            rows, actions = own[states].nonzero()
            states, joints = states[rows], joints[rows] * own.shape[1] + actions
            chances = chances[rows] * own[states, actions]
        return states, joints, chances

    def against(self, rivals: Sequence[Any], player: int = 0) -> MDP:
        """One player's problem when the others keep to these policies or functions, in their
        order."""
        player = self.seat(player)
        if (
            not isinstance(rivals, list | tuple)
            or len(rivals) != self.players - 1
            or not all(map(callable, rivals))
        ):
            raise QlearnError(
                f"Give a list with a policy or function for each of the {self.players - 1} rivals."
            )
        seated = [*rivals[:player], None, *rivals[player:]]
        return self.problem_of(
            player, [None if x is None else self.shares(n, x) for n, x in enumerate(seated)]
        )

    def problem_of(self, player: int, shares: Sequence[Floats | None]) -> MDP:
        """`against`, from everyone's `shares`; the player's own are ignored."""
        size = len(self.states), self.shape[player]
        states, joints, chances = self.joint_chances(
            [np.ones(size) if n == player or own is None else own for n, own in enumerate(shares)]
        )
        pairs = states * size[1] + np.unravel_index(joints, self.shape)[player]
        rewards, ends = self.payoffs[player].ravel()[joints], np.zeros(len(pairs), bool)
        rows = Transitions.from_entries(
            math.prod(size), pairs, self.following(states, joints), chances, rewards, ends
        )
        options: dict[str, Any] = {
            "terminal": np.zeros(size[0], bool),
            "legal": np.ones(size, bool),
        }
        return MDP(
            self.states,
            self.actions[player],
            rows,
            gamma=self.gamma,
            name=f"{self.name}, player {player}",
            **options,
        )

    @functools.cached_property
    def views(self) -> list[MDP]:
        """For each player, a problem with its states and actions, on which to set an agent up."""
        first = [np.eye(1, count).repeat(len(self.states), axis=0) for count in self.shape]
        return [self.problem_of(player, first) for player in range(self.players)]

    def replace(
        self, *, gamma: float | None = None, max_steps: int | None = None, name: str | None = None
    ) -> Self:
        if max_steps is not None:
            raise QlearnError("A repeated game has no episodes, so it takes no max_steps.")
        changed = copy.copy(self)
        vars(changed).pop("views", None)
        changed.name, changed.gamma = (
            name or self.name,
            self.gamma if gamma is None else _checked_gamma(gamma),
        )
        return changed

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.shape))
        states = text.count(len(self.states), "state")
        return f"{text.label(self.name)} ({size} actions, {states}, gamma {self.gamma:.12g})"


def _checked_gamma(gamma: float) -> float:
    if checks.number("gamma", gamma, 0, 1) == 1:
        raise QlearnError("A repeated game never ends, so gamma must be below 1.")
    return float(gamma)


def _payoff_table(given: Any) -> Floats:
    try:
        table = np.array(given, float, order="C")
    except (TypeError, ValueError):
        table = np.zeros(0)
    if table.ndim < 3 or table.ndim != len(table) + 1 or not np.isfinite(table).all():
        raise QlearnError(
            "payoffs must be a function, or a list with an array of finite numbers for each "
            "player. Each array has an axis for every player's action."
        )
    return table
