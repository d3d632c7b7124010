"""`play`: watch a policy in the terminal, or take it on in a game for two."""

import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from qlearn import checks
from qlearn.engine.arrays import Bools
from qlearn.planning.deciders import as_decider, chooser
from qlearn.problems.given_policies import GivenPolicy
from qlearn.problems.labels import MISSING, Labels, plain
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.steppers import Choose, Step, walk
from qlearn.views import text


def play(
    problem: Problem,
    policy: GivenPolicy,
    *,
    seed: int = 0,
    delay: float = 0.1,
    steps: int = 5000,
    first: bool = True,
) -> float:
    """Show one episode of up to `steps` steps, `delay` seconds apart, and return its score.

    In a game for two you play against the policy, moving `first` or second, and the score is yours.
    """
    choose = chooser(
        as_decider(policy, "policy", require_problem(problem)), problem, checks.seed(seed)
    )
    delay, steps = checks.number("delay", delay, 0, 60), checks.whole("steps", steps)
    if problem.takes_turns:
        return _match(problem, choose, seed, steps, checks.flag("first", first))
    return _watch(problem, choose, seed, steps, delay)


def _picture(problem: Problem, state: Any) -> str:
    picture = f"state {plain(state)}" if problem.draw is None else problem.draw(state)
    return "\n".join(map(text.label, str(picture).split("\n")))


def _episode(problem: Problem, choose: Choose, seed: int, steps: int) -> Iterator[Step]:
    for step in itertools.islice(walk(problem, choose, seed), steps):
        yield step
        if step.terminated or step.truncated:
            return


def _watch(problem: Problem, choose: Choose, seed: int, steps: int, delay: float) -> float:
    score, moving = 0.0, sys.stdout.isatty()
    with Live(console=Console(), auto_refresh=False) as screen:
        for number, step in enumerate(_episode(problem, choose, seed, steps), 1):
            score += step.reward
            shown = step.state if step.next_state is None else step.next_state
            action = text.label(problem.actions[step.action])
            ending = "; the episode is over" * step.terminated
            caption = f"step {number:,}: {action}, score {text.figure(score)}{ending}"
            frame = f"{_picture(problem, shown)}\n\n{caption}"
            if moving:
                screen.update(Text(frame), refresh=True)
                time.sleep(delay)
            else:
                print(frame, end="\n\n")
    return score


def _ask(problem: Problem, state: Any, legal: Bools) -> int:
    options = Labels(problem.actions[number] for number in legal.nonzero()[0])
    print(f"\n{_picture(problem, state)}\n")
    while True:
        typed = input(f"Your move, from {text.label(repr(options))} (q quits): ").strip()
        if typed.lower() == "q" and typed not in options:
            raise EOFError
        for spelling in (typed, ",".join(typed.replace(",", " ").split())):
            if (place := options.find(options.parse(spelling))) != MISSING:
                return problem.actions.index(options[place])
        print(f"{text.label(typed)!r} is not a legal move.")


def _match(problem: Problem, choose: Choose, seed: int, steps: int, first: bool) -> float:
    turns, score = itertools.count(not first), 0.0

    def either(state: Any, legal: Bools) -> int:
        return _ask(problem, state, legal) if next(turns) % 2 == 0 else choose(state, legal)

    try:
        for turn, step in enumerate(_episode(problem, either, seed, steps), not first):
            score += -step.reward if turn % 2 else step.reward
            if turn % 2:
                print(f"The policy plays {text.label(problem.actions[step.action])}.")
    except EOFError:
        print("\nThe game was left unfinished.")
        return score
    if step.next_state is not None:
        print(f"\n{_picture(problem, step.next_state)}\n")
    print("You win." if score > 0 else "The policy wins." if score < 0 else "It is a draw.")
    return score
