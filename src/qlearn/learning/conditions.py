"""Which conditions of the convergence theorems an agent's settings miss.

Q-learning converges if every pair keeps being tried, and its step sizes sum to infinity while their
squares do not (Watkins and Dayan, 1992). Sarsa must also become greedy (Singh et al., 2000).
"""

from qlearn.learning.agents import Agent
from qlearn.learning.memories import PrioritisedSweeping
from qlearn.learning.schedules import Decay, PerVisit, Setting


def _end(setting: Setting) -> float:
    return setting.end if isinstance(setting, Decay | PerVisit) else setting


def missed_conditions(agent: Agent) -> list[str]:
    missed = [_step_size_fault(agent), None if agent.explore else _exploration_fault(agent)]
    if agent.target is not None:
        missed.append("a target of one's own is not known to be a non-expansion")
    if agent.explore is not None:
        missed.append("exploration of one's own is not known to keep trying every action")
    return [fault for fault in missed if fault]


def _step_size_fault(agent: Agent) -> str | None:
    alpha = agent.step_size
    if isinstance(agent.replay, PrioritisedSweeping) and agent.alpha is None:
        return None  # the counted model does the averaging
    if _end(alpha) > 0:
        return f"step sizes do not shrink (alpha stays at {_end(alpha):g}), so noise persists"
    if isinstance(alpha, Decay) or (isinstance(alpha, PerVisit) and alpha.power > 1):
        return "step sizes shrink too fast: their sum is finite, so learning can stop short"
    if isinstance(alpha, PerVisit) and alpha.power <= 0.5:
        return "step sizes shrink too slowly: the power must be above 0.5"
    return None


def _exploration_fault(agent: Agent) -> str | None:
    rate, softmax = agent.exploration, agent.temperature is not None
    name = "temperature" if softmax else "epsilon"
    if _end(rate) > 0:
        if agent.on_policy:
            return (
                f"exploration does not fade ({name} stays at {_end(rate):g}), so {agent.title} "
                "learns the best way to act while exploring, not the optimum"
            )
        return None
    if isinstance(rate, PerVisit) and rate.power <= 1 and not softmax:
        return None
    how = (
        "falls too fast"
        if isinstance(rate, PerVisit)
        else "reaches 0"
        if isinstance(rate, Decay)
        else "is 0"
    )
    return f"it does not keep exploring ({name} {how}), so a better action can stay untried"
