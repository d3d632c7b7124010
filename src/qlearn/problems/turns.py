"""Two players who take turns, each gaining what the other loses."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qlearn.engine.arrays import Bools
from qlearn.errors import QlearnError
from qlearn.problems.from_function import Search
from qlearn.problems.generators import DrawDetector
from qlearn.problems.given_policies import (
    Choice,
    GivenPolicy,
    Rule,
    as_rule,
    drawn,
    read_answer,
    require_repeatable,
)
from qlearn.problems.labels import Label
from qlearn.problems.mdp import MAX_OUTCOMES, MAX_STATES, MDP
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.simulator import Simulator
from qlearn.problems.steppers import at_random, kept

if TYPE_CHECKING:
    from qlearn.problems.samplers import Sampler
    from qlearn.problems.steppers import Stepper

Outcome = tuple[float, Label, float, bool]


class TurnBased(Problem):
    """A game whose `rules` are an `MDP` or a `Simulator` for whoever is to move: the reward is
    the mover's, and the next state is the other player's to move in.

    `train` learns by self-play, and its returns are the first player's.
    """

    takes_turns = True

    def __init__(self, rules: Problem) -> None:
        if not isinstance(require_problem(rules), MDP | Simulator):
            raise QlearnError("The rules of a game must be an MDP or a Simulator.")
        super().__init__(rules.name, rules.actions, rules.gamma, rules.max_steps)
        self._rules, self.states, self.state_columns = rules, rules.states, rules.state_columns
        self.after, self.features = rules.after, rules.features
        self.bounds, self.draw = rules.bounds, rules.draw

    @property
    def rules(self) -> Problem:
        return self._rules

    def sampler(self, seed: int) -> "Sampler":
        return self._rules.sampler(seed)

    def stepper(self, seed: int) -> "Stepper":
        return self._rules.stepper(seed)

    @property
    def restricts(self) -> bool:
        return self._rules.restricts

    def as_given(self, state: Label) -> Any:
        return self._rules.as_given(state)

    def legal_in(self, state: Label) -> Bools | None:
        return self._rules.legal_in(state)

    def fingerprint(self) -> str:
        return f"turns {self._rules.fingerprint()}"

    def replace(
        self, *, gamma: float | None = None, max_steps: int | None = None, name: str | None = None
    ) -> Self:
        return type(self)(self._rules.replace(gamma=gamma, max_steps=max_steps, name=name))

    def to_gymnasium(self) -> Any:
        raise QlearnError(
            "An environment has one player: use game.against(opponent).to_gymnasium()."
        )

    def against(self, opponent: GivenPolicy | str = "random", *, first: bool = True) -> Problem:
        """The game as an ordinary problem for one player, whose steps include the reply.

        `opponent` is "random", or a policy in any form that `evaluate` takes. On a model, a
        function that would draw its action must return {action: probability}.
        """
        rules, reply = self._rules, None
        if not isinstance(opponent, str):
            reply = as_rule(opponent, "opponent", self.states, self.actions)
            if getattr(reply, "stochastic", False):
                reply = reply.probabilities  # type: ignore[attr-defined]
        elif opponent != "random":
            raise QlearnError(
                f'The opponent must be "random", a policy or a function, not {opponent!r}.'
            )
        problem: Problem
        if isinstance(rules, MDP):
            problem = _ModelDuel(rules, reply).problem(first)
        else:
            assert isinstance(rules, Simulator)
            problem = _simulated_duel(rules, reply, first)
        problem.after, problem.features, problem.draw = self.after, self.features, self.draw
        problem.state_columns = self.state_columns
        rounds = None if self.max_steps is None else (self.max_steps + 1) // 2
        return problem.replace(
            max_steps=rounds,
            name=f"{self.name} against {'chance' if reply is None else 'an opponent'}",
        )


_NO_TURN = "The game can end on its first move, so the second player may never get a turn."


class _ModelDuel:
    def __init__(self, rules: MDP, reply: Rule | None) -> None:
        self._rules, self._reply, self._ends = rules, reply, rules.ends()
        self._replies: dict[Label, list[Outcome]] = {}
        self._choices: dict[int, Choice] = {}

    def _legal(self, state: Label) -> list[Label]:
        return [self._rules.actions[a] for a in np.flatnonzero(self._rules.legal_in(state))]

    def _move(self, state: Label, action: Label) -> Iterator[Outcome]:
        rules, rows = self._rules, self._rules.transitions
        pair = rules.states.index(state) * len(rules.actions) + rules.actions.index(action)
        for entry in range(rows.starts[pair], rows.starts[pair + 1]):
            reward = rules.rewards.flat[pair] if rows.rewards is None else rows.rewards[entry]
            following = rules.states[rows.next_states[entry]]
            yield rows.probabilities[entry], following, reward, bool(self._ends[entry])

    def _ask(self, row: int) -> Choice:
        rules, legal = self._rules, self._rules.legal[row]
        if self._reply is None:
            uniform: Choice = legal / legal.sum()
            return uniform
        state = rules.states[row]
        return read_answer(self._reply(state), state, rules.actions, legal, "opponent")

    def _answered(self, state: Label) -> list[Outcome]:
        if state not in self._replies:
            actions, row = self._rules.actions, self._rules.states.index(state)
            choice = self._choices[row] = self._ask(row)
            shares = (
                {actions[choice]: 1.0}
                if isinstance(choice, int)
                else {actions[a]: float(choice[a]) for a in np.flatnonzero(choice)}
            )
            self._replies[state] = [
                (share * chance, *rest)  # type: ignore[misc]
                for action, share in shares.items()
                for chance, *rest in self._move(state, action)
            ]
        return self._replies[state]

    def _round(self, state: Label, action: Label) -> Iterator[Outcome]:
        for chance, between, reward, over in self._move(state, action):
            if over:
                yield chance, between, reward, True
                continue
            for share, following, loss, ended in self._answered(between):
                yield chance * share, following, reward - self._rules.gamma * loss, ended

    def problem(self, first: bool) -> MDP:
        rules, start, detector = self._rules, dict[Label, float](), DrawDetector(self._reply)
        for row in np.flatnonzero(rules.start):
            openings = (
                [(1.0, rules.states[row], 0.0, False)]
                if first
                else self._answered(rules.states[row])
            )
            for chance, state, _, over in openings:
                if over:
                    raise QlearnError(_NO_TURN)
                start[state] = start.get(state, 0.0) + chance * rules.start[row]
        search = Search(self._legal, self._round, MAX_STATES, MAX_OUTCOMES)
        built = search.build(start, rules.gamma**2, None, rules.actions)
        if self._reply is not None:
            rows, answered = np.array([*self._choices]), self._choices.__getitem__
            require_repeatable(detector, rows, self._ask, answered, rules.states, "opponent")
        return built


def _simulated_duel(rules: Simulator, reply: Rule | None, first: bool) -> Simulator:
    def answer(state: Any, rng: np.random.Generator) -> tuple[Any, float, bool]:
        legal = rules.legal_in(state)
        legal = np.ones(len(rules.actions), bool) if legal is None else legal
        if reply is None:
            action = at_random(rng)(state, legal)
        else:
            choice = read_answer(reply(kept(state)), state, rules.actions, legal, "opponent")
            action = drawn(choice, rng)
        return rules.step(state, rules.actions[action], rng)

    def reset(rng: np.random.Generator) -> Any:
        state, _, over = (rules.reset(rng), 0.0, False) if first else answer(rules.reset(rng), rng)
        if over:
            raise QlearnError(_NO_TURN)
        return state

    def step(state: Any, action: Label, rng: np.random.Generator) -> tuple[Any, float, bool]:
        between, reward, over = rules.step(state, action, rng)
        following, loss, over = (between, 0.0, True) if over else answer(between, rng)
        return following, reward - rules.gamma * loss, over

    return Simulator(
        reset,
        step,
        rules.actions,
        gamma=rules.gamma**2,
        legal=rules.legal,
        bounds=rules.bounds,
        compile=False,
    )
