"""The small cliff: what Q-learning and Sarsa converge to, and one update of each method."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes) -> list[Finding]:
    cliff = ql.load("cliff")
    optimum, wary = ql.solve(cliff), ql.solve(cliff, epsilon=0.1)
    optimum.plot_route(label="Q-learning's limit", ax=ax)
    wary.plot_route(label="Sarsa's limit at ε = 0.1", ax=ax)

    findings = []
    for state, references in {"A2": (-8, -6, -8, -7), "B2": (-7, -5, -107, -7)}.items():
        values = optimum.policy.values(state).items()
        for (action, value), reference in zip(values, references, strict=True):
            findings.append(Finding(f"q*({state}, {action})", value, reference))
    for action, limit in ("right", -12.01), ("up", -9.39):
        value = wary.policy.values("A2")[action]
        findings.append(Finding(f"Sarsa's limit of Q(A2, {action})", value, limit, 0.005))
    for name, solution, expected in ("Q-learning", optimum, -21.77), ("Sarsa", wary, -13.36):
        value = ql.evaluate(cliff, solution.policy, epsilon=0.1).value
        findings.append(
            Finding(f"Return at ε = 0.1 around {name}'s policy", value, expected, 0.005)
        )
    for epsilon, moves in (0, 7), (0.01, 7), (0.03, 9), (0.1, 9), (0.25, 9), (0.27, 11):
        value = ql.evaluate(cliff, ql.solve(cliff, epsilon=epsilon).policy).value
        findings.append(Finding(f"Moves on Sarsa's route at ε = {epsilon}", -value, moves))
    return findings + one_update(cliff, optimum)


def one_update(cliff: ql.Problem, optimum: ql.Solution) -> list[Finding]:
    """From A2 to the right, at α = 0.5."""
    rough = optimum.q.copy()
    rough[optimum.problem.states.index("A2"), 1] = -8
    rough[optimum.problem.states.index("B2"), 2] = -60
    sarsa = ql.Sarsa(alpha=0.5, epsilon=0.1, initial=optimum.q)
    cases = {
        "Q-learning from −8": (ql.QLearning(alpha=0.5, initial=rough), None, -7),
        "Sarsa, then right": (sarsa, "right", -6),
        "Sarsa, then up": (sarsa, "up", -7),
        "Sarsa, then down": (sarsa, "down", -57),
        "Expected Sarsa": (
            ql.ExpectedSarsa(alpha=0.5, epsilon=0.1, initial=optimum.q),
            None,
            -7.325,
        ),
    }
    findings = []
    for name, (agent, following, reference) in cases.items():
        learner = ql.Learner(cliff, agent)
        _, _, new = learner.observe("A2", "right", -1, "B2", False, next_action=following)
        findings.append(Finding(f"One update: {name}", new, reference))
    return findings
