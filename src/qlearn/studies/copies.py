"""Users' code may have a state, such as a counter, which runs must not share."""

from typing import Any

from qlearn.games.lineup import Lineup
from qlearn.learning.agents import Agent
from qlearn.problems.freezing import frozen
from qlearn.problems.game import Game
from qlearn.problems.mdp import MDP


def own_copies(problem: Any, *agents: Agent | Lineup) -> tuple[Any, ...]:
    """The problem and the agents, copied together. What cannot be copied cannot be pickled either,
    and so only ever has one worker."""
    seated = (x.players if isinstance(x, Lineup) else [x] for x in agents)
    learners = [x for players in seated for x in players if isinstance(x, Agent)]
    has_code = any(
        x.target or x.explore or x.symmetry or x.features or x.target_function for x in learners
    )
    tables = [table for x in learners for table in x.tables]
    if isinstance(problem, Game):
        copies = frozen(agents, None, *tables).value if has_code else agents
        return problem, *copies
    if isinstance(problem.rules, MDP) and not (has_code or problem.after or problem.features):
        return problem, *agents
    return tuple(frozen((problem, *agents), problem, *tables).value)
