"""Lagoudakis and Parr 2003: LSPI with polynomials, from one random walk on each chain."""

from matplotlib.axes import Axes

import qlearn as ql
from qlearn.reproduce.findings import Finding


def run(ax: Axes) -> list[Finding]:
    findings = []
    for states, degree in (4, 2), (20, 4):
        chain = ql.load("chain-walk", states=states)
        log = ql.record(chain, steps=5000)
        policy = ql.fit(log, gamma=0.9, features=ql.Polynomial(degree), hold_out=0).policy
        optimum, places = ql.solve(chain), range(1, states + 1)
        right = sum(policy.act(state) in optimum.optimal_actions(state) for state in places)
        findings.append(Finding(f"Optimal choices in {states} states", right, states))

    for action, marker in ("left", "<"), ("right", ">"):
        for name, found, dashes in ("LSPI", policy, "-"), ("Exact", optimum.policy, ":"):
            values = [found.values(state)[action] for state in places]
            ax.plot(places, values, dashes + marker, label=f"{name}, {action}")
    ax.set(xlabel="State", ylabel="Action value", xticks=[1, 5, 10, 15, 20])
    ax.legend()
    return findings
