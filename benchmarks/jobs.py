"""What users do, on inputs that nothing was tuned to. Each job is set up for a size, and returns
the call to time. Calls that end in `str` include the report."""

import itertools
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from logs import write_log
from models import from_rows, mdp, random_model

import qlearn as ql

AGENT = ql.QLearning(alpha=0.1, epsilon=0.1)
STEPS = 1_000_000
PYTHON, COMMANDS = {}, {}


def job(name, *sizes, among=PYTHON):
    """The sizes are a small one, a large one, and where it is given ten times that."""

    def register(set_up):
        among[name] = set_up, sizes
        return set_up

    return register


command_job = partial(job, among=COMMANDS)


def endless(states, actions=2, **options):
    return mdp(random_model(states, actions, 3), 0.95, **options)


def episodic(states):
    """One step in twenty ends the episode."""
    return mdp(random_model(states, 2, 3), 1.0, shift=-1, terminal=np.arange(states) % 20 == 1)


def one_step(actions):
    ending = from_rows(np.ones((2, actions, 1), int), np.ones((2, actions, 1)))
    return mdp((ending, np.random.default_rng(0).random((2, actions))), 1, noise=1, terminal=[1])


def names(count):
    return [f"customer segment {n}" for n in range(count)]


def labelled(states):
    return mdp(random_model(states, 2, 3), 0.95, states=names(states))


def ring(states, actions=2):
    def reset(rng):
        return rng.integers(states), 0

    def step(state, action, rng):
        place = (state[0] + action + rng.integers(3)) % states
        return (place, 1 - state[1]), (place % 7) - 0.01 * action, rng.random() < 0.01

    return ql.Simulator(reset, step, actions, gamma=0.95, max_states=4 * states + 1000)


def drift(actions):
    def reset(rng):
        return rng.random(), rng.random()

    def step(state, action, rng):
        x = (state[0] + action / actions + 0.1 * rng.random()) % 1.0
        return (x, rng.random()), -abs(x - state[1]), rng.random() < 0.02

    return ql.Simulator(reset, step, actions, gamma=0.9, bounds=[(0, 1), (0, 1)])


def grid_file(cells):
    side = round(cells**0.5)
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    Path("map.grid").write_text("\n".join(["slip = 0.2", "gamma = 0.95", *rows]))
    return "map.grid"


def log_file(rows):
    write_log("log.csv", rows, min(1000, rows // 20), 10, text=True)
    return "log.csv"


def learning(problem, agent=AGENT, **budget):
    return partial(ql.train, problem, agent, progress=False, **budget or {"steps": STEPS})


def reported(call):
    return lambda: str(call())


def repeated(call, times=1000):
    return lambda: [call() for _ in range(times)]


@job("`from_arrays`, by states", 10, 10**6, 10**7)
def _(states):
    return partial(mdp, random_model(states, 2, 3), 0.95)


@job("`from_function`, by states", 10, 20_000, 200_000)
def _(states):
    def outcomes(state, action):
        return [(0.5, (state + action + n) % states, n, False) for n in (1, 2)]

    return partial(ql.MDP.from_function, 0, 2, outcomes, gamma=0.95)


@job("`load` a map, by cells", 9, 10**5, 10**6)
def _(cells):
    return partial(ql.load, grid_file(cells))


@job("`train` a million steps, by states", 10, 10**6, 10**7)
def _(states):
    return learning(endless(states))


@job("The same with its report", 10, 10**5, 10**6)
def _(states):
    return reported(learning(endless(states)))


@job("The same at γ = 1", 20, 10**4, 10**5)
def _(states):
    return reported(learning(episodic(states)))


@job("The same with text labels", 10, 10**5, 10**6)
def _(states):
    return reported(learning(labelled(states)))


@job("`train` with no options, by states", 10, 300, 3000)
def _(states):
    return reported(partial(ql.train, endless(states), progress=False))


@job("`train` a million steps, by actions", 2, 50, 500)
def _(actions):
    return reported(learning(endless(1000, actions)))


@job("The same, double Expected Sarsa", 2, 50, 500)
def _(actions):
    return reported(learning(endless(1000, actions), ql.ExpectedSarsa(double=True)))


@job("The same, softmax", 2, 50, 500)
def _(actions):
    return reported(learning(endless(1000, actions), ql.Sarsa(temperature=0.5)))


@job("The same, one-step episodes", 2, 50, 500)
def _(actions):
    return reported(learning(one_step(actions)))


@job("The same on tiles", 2, 50, 500)
def _(actions):
    return reported(learning(drift(actions), ql.Sarsa()))


@job("`train` one-step episodes, by steps", 10, 10**6, 10**7)
def _(steps):
    return reported(learning(one_step(2), steps=steps))


@job("`train` an endless episode, by steps", 10, 10**7, 10**8)
def _(steps):
    return reported(learning(endless(10), steps=steps))


@job("`train` a simulator ten steps a state, by states", 10, 10**5, 10**6)
def _(states):
    return reported(learning(ring(states // 2), steps=10 * states))


@job("`train` on tiles of a model, by states", 10, 10**4, 10**5)
def _(states):
    return reported(learning(endless(states), ql.Sarsa(features=ql.Tiles(8, 8))))


@job("`Learner` with text labels, by steps", 10, 10**4, 10**5)
def _(steps):
    states = names(steps // 10) * 10

    def loop():
        learner = ql.Learner(["wait", "call"], AGENT)
        for state, following in itertools.pairwise(states):
            learner.observe(state, learner.act(state), 1.0, following, False)

    return loop


@job("`solve`, by states", 10, 10**6, 10**7)
def _(states):
    return reported(partial(ql.solve, endless(states)))


@job("`solve` at γ = 1, by states", 20, 10**4, 10**5)
def _(states):
    return reported(partial(ql.solve, episodic(states)))


@job("`solve`, by actions", 2, 50, 500)
def _(actions):
    return reported(partial(ql.solve, endless(10_000, actions)))


@job("`solve(epsilon=0.1)`, by actions", 2, 50, 500)
def _(actions):
    return reported(partial(ql.solve, endless(10_000, actions), epsilon=0.1))


@job("`evaluate` a policy, by states", 10, 10**5, 10**6)
def _(states):
    problem = endless(states)
    return reported(partial(ql.evaluate, problem, ql.solve(problem).policy))


@job("`evaluate` a function, by states", 10, 10**5, 10**6)
def _(states):
    return reported(partial(ql.evaluate, endless(states), lambda state: state % 2))


@job("`evaluate` a policy on a simulator, by episodes", 10, 10**4, 10**5)
def _(episodes):
    policy = learning(problem := ring(100))().policy
    return reported(partial(ql.evaluate, problem, policy, episodes=episodes))


@job("`evaluate` a function on a simulator, by episodes", 10, 100, 1000)
def _(episodes):
    return reported(partial(ql.evaluate, ring(100), lambda state: state[0] % 2, episodes=episodes))


@job("`record`, by steps", 10, 10**5, 10**6)
def _(steps):
    return partial(ql.record, endless(1000), steps=steps, out="log.csv")


@job("`fit` text labels, by rows", 100, 10**6, 10**7)
def _(rows):
    return reported(partial(ql.fit, log_file(rows), gamma=0.95))


@job("`fit` a million one-step rows, by actions", 2, 50, 500)
def _(actions):
    rng = np.random.default_rng(0)
    log = {"state": rng.integers(100, size=STEPS), "action": rng.integers(actions, size=STEPS)}
    log |= {"reward": rng.random(STEPS), "terminated": np.ones(STEPS, bool)}
    return reported(partial(ql.fit, log | {"next_state": log["state"]}, gamma=0.95))


@job("`search` three rounds, by actions", 2, 50, 500)
def _(actions):
    return reported(partial(ql.search, drift(actions), rounds=3, progress=False))


@job("`sweep` runs of 1,000 steps, by seeds", 2, 10**4, 10**5)
def _(seeds):
    return reported(partial(ql.sweep, endless(10), AGENT, seeds=seeds, steps=1000, progress=False))


@job("The same on a simulator", 2, 300, 3000)
def _(seeds):
    return reported(partial(ql.sweep, ring(10), AGENT, seeds=seeds, steps=1000, progress=False))


@job("`sweep` eight runs of a million steps, by states", 10, 10**5, 10**6)
def _(states):
    return reported(partial(ql.sweep, endless(states), AGENT, seeds=8, steps=STEPS, progress=False))


@job("`explain` 100 episodes, by states", 10, 1000, 10**4)
def _(states):
    problem = endless(states, max_steps=50)
    return lambda: ql.explain(problem, AGENT, episodes=100).save("page.html")


def asked_in_turn(policy, states):
    return lambda: [policy.act(state) for state in states]


@job("`act` in a loop, by calls", 10, 10**5, 10**6)
def _(calls):
    return asked_in_turn(ql.solve(endless(1000)).policy, [n % 1000 for n in range(calls)])


@job("The same with text labels, by calls", 10, 10**5, 10**6)
def _(calls):
    return asked_in_turn(ql.solve(labelled(1000)).policy, (names(1000) * 1000)[:calls])


@job("The same on tiles, by calls", 10, 10**4, 10**5)
def _(calls):
    states = np.random.default_rng(0).random((calls, 2))
    return asked_in_turn(learning(drift(3), ql.Sarsa())().policy, list(states))


@job("`act` on a batch, by rows", 10, 10**6, 10**7)
def _(rows):
    cases = {"state": np.random.default_rng(0).integers(10**6, size=rows)}
    return partial(ql.solve(endless(10**6)).policy.act, cases)


@job("The same with text labels, by rows", 10, 10**6, 10**7)
def _(rows):
    cases = pl.DataFrame({"state": names(10**5)}).sample(rows, with_replacement=True, seed=0)
    return partial(ql.solve(labelled(10**5)).policy.act, cases)


@job("The same on tiles, by rows", 10, 10**5, 10**6)
def _(rows):
    cases = pl.DataFrame(np.random.default_rng(0).random((rows, 2)), ["state_0", "state_1"])
    return partial(learning(drift(3), ql.Sarsa())().policy.act, cases)


def saved_and_loaded(policy):
    return lambda: (policy.save("policy.npz"), ql.Policy.load("policy.npz"))


@job("Save and load a policy, by states", 10, 10**6, 10**7)
def _(states):
    return saved_and_loaded(ql.solve(endless(states), tolerance=1).policy)


@job("The same with tuples as labels", 9, 10**5, 10**6)
def _(cells):
    return saved_and_loaded(ql.solve(ql.load(grid_file(cells)), tolerance=1).policy)


@job("Export a policy as CSV, by states", 10, 10**5, 10**6)
def _(states):
    return partial(ql.solve(labelled(states)).policy.save, "policy.csv")


@job("Save and resume a run, by states", 10, 10**5, 10**6)
def _(states):
    run = learning(problem := endless(states))()
    return lambda: (run.save("run.npz"), learning(problem, steps=STEPS + 1, resume="run.npz")())


TINY = {
    "`train`": lambda: learning(ql.load("cliff"), episodes=1),
    "`train` on a simulator": lambda: learning(ring(10), steps=100),
    "`train` on tiles": lambda: learning(drift(2), ql.Sarsa(), steps=100),
    "`solve`": lambda: partial(ql.solve, endless(10)),
    "`solve` at γ = 1": lambda: partial(ql.solve, ql.load("cliff")),
    "`evaluate`": lambda: partial(ql.evaluate, endless(10), ql.solve(endless(10)).policy),
    "`from_arrays`": lambda: partial(mdp, random_model(10, 2, 3), 0.95),
    "`fit`": lambda: partial(ql.fit, pl.read_csv(log_file(100)), gamma=0.95),
    "`sweep`": lambda: partial(ql.sweep, endless(10), AGENT, seeds=2, steps=100, progress=False),
}
for verb, make in TINY.items():
    job(f"Tiny {verb} calls in a row", 1, 100, 1000)(lambda n, make=make: repeated(make(), n))


_COMMAND = """import sys, qlearn.cli
try:
    qlearn.cli.main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)"""


def command(*words):
    """Its call returns the process's peak memory, in kilobytes."""
    arguments = [sys.executable, "-c", _COMMAND, *map(str, words)]
    return lambda: int(
        subprocess.run(arguments, capture_output=True, check=True).stderr.split()[-1]
    )


def policy_file(cells):
    command("solve", grid_file(cells), "--tolerance", 1, "--out", "policy.npz")()
    return "policy.npz"


@command_job("`train` a million steps, by cells", 9, 10**5, 10**6)
def _(cells):
    return command("train", grid_file(cells), "--steps", STEPS, "--out", "run.npz")


@command_job("`solve --json`, by cells", 9, 10**5, 10**6)
def _(cells):
    return command("solve", grid_file(cells), "--json")


@command_job("`evaluate`, by cells", 9, 10**5, 10**6)
def _(cells):
    return command("evaluate", "map.grid", policy_file(cells))


@command_job("`act` on one state, by cells", 9, 10**5, 10**6)
def _(cells):
    return command("act", policy_file(cells), "0,0")


@command_job("`act` on a file, by rows", 10, 10**5, 10**6)
def _(rows):
    cases = pl.DataFrame(np.random.default_rng(0).integers(99, size=(rows, 2)), ["row", "column"])
    cases.write_csv("cases.csv")
    return command("act", policy_file(10**4), "cases.csv", "--out", "advice.csv")


@command_job("`fit`, by rows", 100, 10**6, 10**7)
def _(rows):
    return command("fit", log_file(rows), "--gamma", 0.95)


@command_job("`record`, by steps", 10, 10**5, 10**6)
def _(steps):
    return command("record", "cliff", "--steps", steps, "--out", "log.csv")


@command_job("`search`, by rounds", 1, 3, 30)
def _(rounds):
    return command("search", "cart-pole", "--rounds", rounds)


@command_job("`sweep`, by seeds", 2, 10**3, 10**4)
def _(seeds):
    return command("sweep", "cliff", "--seeds", seeds, "--episodes", 100, "--out", "study.csv")


@command_job("`explain`, by episodes", 10, 10**4, 10**5)
def _(episodes):
    return command("explain", "cliff", "--episodes", episodes, "--out", "page.html")


@command_job("`list`", 1)
def _(size):
    return command("list")
