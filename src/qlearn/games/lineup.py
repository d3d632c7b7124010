"""Who sits in each seat of a game."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from qlearn.errors import QlearnError
from qlearn.learning.agents import Agent, require_agent
from qlearn.learning.memories import Memory
from qlearn.learning.methods import QLearning
from qlearn.problems.game import Game

Player = Agent | Callable[[Any], Any]


def _is_fixed(player: object) -> bool:
    return callable(player) and not isinstance(player, type)


@dataclass(frozen=True, repr=False)
class Lineup:
    """To a sweep it looks like one agent, whose settings are those of all its learners."""

    players: tuple[Player, ...]

    @classmethod
    def of(cls, given: Any, game: Game) -> "Lineup":
        """One agent plays every seat, each with values of its own."""
        if _is_fixed(given):
            raise QlearnError(
                "A fixed policy takes one seat: give it in a list of all the players."
            )
        if not isinstance(given, list | tuple):
            return cls((QLearning() if given is None else require_agent(given),) * game.players)
        if len(given) != game.players:
            raise QlearnError(
                f"{game.name} has {game.players} players, and {len(given)} were given."
            )
        return cls(tuple(x if _is_fixed(x) else require_agent(x) for x in given))

    @property
    def learners(self) -> list[Agent]:
        return [player for player in self.players if isinstance(player, Agent)]

    @property
    def _alike(self) -> bool:
        return len(self.learners) == len(self.players) and len(set(self.learners)) == 1

    @property
    def title(self) -> str:
        """With each learner's numbers that the others do not share."""
        shared = self.chosen_settings()

        def describe(agent: Agent) -> str:
            numbers = ((k, x) for k, x in agent.chosen_settings().items() if isinstance(x, Real))
            own = [f"{name}={value}" for name, value in numbers if name not in shared]
            return agent.title + (f" ({', '.join(own)})" if own else "")

        return self._described(describe)

    def _described(self, describe: Callable[[Agent], str]) -> str:
        seats = self.players[:1] if self._alike else self.players
        return " v ".join(
            describe(x) if isinstance(x, Agent) else getattr(x, "__name__", "policy") for x in seats
        )

    @property
    def memory(self) -> Memory | None:
        return next((agent.memory for agent in self.learners if agent.memory), None)

    def settings(self) -> dict[str, Any]:
        return {"players": self.players}

    def chosen_settings(self) -> dict[str, Any]:
        """Those in which the learners agree."""
        first, *others = [agent.chosen_settings() for agent in self.learners] or [{}]
        return {
            name: x
            for name, x in first.items()
            if all(repr(own.get(name)) == repr(x) for own in others)
        }

    def all_settings(self) -> dict[str, Any]:
        return {
            name: x for agent in self.learners[::-1] for name, x in agent.all_settings().items()
        }

    def varied(self, **settings: Any) -> "Lineup":
        def own(agent: Agent) -> Agent:
            return agent.varied(
                **{name: x for name, x in settings.items() if name in agent.all_settings()}
            )

        return Lineup(tuple(own(x) if isinstance(x, Agent) else x for x in self.players))

    def __repr__(self) -> str:
        return self._described(repr)
