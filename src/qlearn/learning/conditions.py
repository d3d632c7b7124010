"""Which conditions of the convergence theorems an agent's settings miss.

Q-learning converges if every pair keeps being tried, and its step sizes sum to infinity while their
squares do not (Watkins and Dayan, 1992). Sarsa must also become greedy (Singh et al., 2000).
"""

from typing import NamedTuple

from qlearn.learning.agents import Agent
from qlearn.learning.memories import PrioritisedSweeping
from qlearn.learning.methods import Sarsa
from qlearn.learning.schedules import Decay, PerVisit, Setting
from qlearn.views import text


class Circumstances(NamedTuple):
    """A condition that cannot matter in these is not reported."""

    is_random: bool | None
    """Whether rewards or moves are; None if that is unknown."""
    has_choices: bool
    untried_pairs: int


def _end(setting: Setting) -> float:
    return setting.end if isinstance(setting, Decay | PerVisit) else setting


def missed_conditions(agent: Agent, given: Circumstances) -> list[str]:
    missed = [_step_size_fault(agent, given)]
    if agent.target is not None:
        missed.append("a target of one's own is not known to be a non-expansion")
    if given.has_choices:
        own = "exploration of one's own is not known to keep trying every action"
        missed.append(own if agent.explore else _exploration_fault(agent, given))
    return [fault for fault in missed if fault]


def _step_size_fault(agent: Agent, given: Circumstances) -> str | None:
    alpha, sweeps = agent.step_size, isinstance(agent.replay, PrioritisedSweeping)
    if _end(alpha) == 0 and (isinstance(alpha, Decay) or getattr(alpha, "power", 0) > 1):
        return "step sizes shrink too fast: their sum is finite, so learning can stop short"
    explores = given.has_choices and (agent.explore is not None or _end(agent.exploration) > 0)
    samples_actions = explores and (isinstance(agent, Sarsa) or (agent.on_policy and agent.trace))
    if sweeps or (given.is_random is False and not samples_actions):
        return None  # there is no noise to average out, or the counted model does that
    noise = "noise persists"
    if not (given.is_random or samples_actions):
        noise = "any chance in the rewards or moves stays in the values"
    if _end(alpha) > 0:
        return f"step sizes do not shrink (alpha stays at {_end(alpha):g}), so {noise}"
    if isinstance(alpha, PerVisit) and alpha.power <= 0.5:
        return "step sizes shrink too slowly: the power must be above 0.5"
    return None


def _exploration_fault(agent: Agent, given: Circumstances) -> str | None:
    rate, softmax = agent.exploration, agent.temperature is not None
    name = "temperature" if softmax else "epsilon"
    if _end(rate) > 0:
        if agent.on_policy:
            return (
                f"exploration does not fade ({name} stays at {_end(rate):g}), so {agent.title} "
                "learns the values of acting while exploring, not the optimal ones"
            )
        return None
    if isinstance(rate, PerVisit) and rate.power <= 1 and not softmax:
        return None
    how = {PerVisit: "falls too fast", Decay: "reaches 0"}.get(type(rate), "is 0")
    untried = f", and it left {text.count(given.untried_pairs, 'pair')} untried"
    return f"it does not keep exploring ({name} {how})" + untried * (given.untried_pairs > 0)
