"""`ql.train` beside its rivals, on one core.

Usage: python benchmarks/learning.py [rivals | variants | environments | simulators | widths ...]
"""

import contextlib
import io
import statistics
import sys
from functools import partial

import gymnasium
from models import mdp, random_model
from rivals import c_loop, python_loops
from rivals.tables import read_tables
from timing import judge, print_header, print_row, rates_of, run_sections, take_turns, use_one_core

import qlearn as ql

PROBLEMS = "Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1"
RATES = {"alpha": 0.1, "epsilon": 0.1}
SETTINGS = {**RATES, "gamma": 0.99}
PLAIN = ql.QLearning(**RATES)
STEPS = 10_000_000


def trainer(problem, agent, steps):
    return partial(ql.train, problem, agent, steps=steps, progress=False)


def bettermdptools(name):
    """Its learner, and how many steps that takes: its budget is in episodes."""
    from bettermdptools.algorithms.rl import RL

    rates = {f"{end}_{rate}": value for rate, value in RATES.items() for end in ("init", "min")}

    def learn(env):
        with contextlib.redirect_stderr(io.StringIO()):
            RL(env).q_learning(gamma=0.99, n_episodes=400, seed=0, **rates)

    counted = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(name), buffer_length=400)
    learn(counted)
    return partial(learn, gymnasium.make(name)), sum(counted.length_queue)


def rivals():
    from rivals import jax_scan

    results = []
    for name in PROBLEMS:
        tables, env = read_tables(name), gymnasium.make(name)
        contenders = {
            "qlearn": (trainer(ql.load(name, masks=False), PLAIN, STEPS), STEPS),
            "Hand-written C": (partial(c_loop.learner(tables, steps=STEPS, **SETTINGS), 0), STEPS),
            "JAX `lax.scan`": (
                partial(jax_scan.learner(tables, steps=STEPS, **SETTINGS), 0),
                STEPS,
            ),
            "NumPy over Gymnasium": (
                partial(python_loops.numpy_over_gymnasium, env, steps=50_000, **SETTINGS),
                50_000,
            ),
        }
        with contextlib.suppress(ImportError):
            contenders["bettermdptools"] = bettermdptools(name)
        results.append(rates_of(contenders))
    print_header("Million steps/s", *PROBLEMS, "qlearn's lead")
    for name in results[0]:
        lead = statistics.geometric_mean(rates["qlearn"] / rates[name] for rates in results)
        print_row(name, *(f"{rates[name] / 1e6:.3g}" for rates in results), f"{lead:,.1f}×")
    jax, numpy = ([x["qlearn"] / x[name] for x in results] for name in list(results[0])[2:4])
    judge("Q-learning's lead over JAX `lax.scan`, mean", statistics.geometric_mean(jax), least=3)
    judge("The same, on each problem", jax, least=2)
    over_numpy = statistics.geometric_mean(numpy)
    judge("Its lead over NumPy on Gymnasium", over_numpy, least=400, form="{:.0f}×")


def variants():
    agents = {
        "Sarsa": ql.Sarsa(**RATES),
        "Expected Sarsa": ql.ExpectedSarsa(**RATES),
        "Default schedules": ql.QLearning(),
        "Double Q-learning": ql.QLearning(double=True, **RATES),
        "Double Sarsa": ql.Sarsa(double=True, **RATES),
        "Double Expected Sarsa": ql.ExpectedSarsa(double=True, **RATES),
    }
    replaying = ql.QLearning(replay=ql.Replay(9, capacity=10_000), **RATES)
    results = []
    for name in PROBLEMS:
        problem = ql.load(name, masks=False)
        contenders = {"plain": trainer(problem, PLAIN, STEPS)}
        contenders |= {label: trainer(problem, agent, STEPS) for label, agent in agents.items()}
        contenders["Action masks"] = trainer(ql.load(name), PLAIN, STEPS)
        contenders["A replayed update"] = trainer(problem, replaying, STEPS // 10)
        seconds = take_turns(contenders)
        seconds["A replayed update"] = (seconds["A replayed update"] - seconds["plain"] / 10) / 0.9
        results.append({label: time / seconds["plain"] for label, time in seconds.items()})
    print_header("Time ÷ plain Q-learning's", *PROBLEMS, "Geometric mean")
    for label in list(results[0])[1:]:
        ratios = [result[label] for result in results]
        most = 1.8 if "Double" in label else 1.5 if "replayed" in label else 1.3
        judge(f"{label}: time ÷ plain Q-learning's", statistics.geometric_mean(ratios), most=most)
        print_row(
            label, *(f"{ratio:.2f}" for ratio in [*ratios, statistics.geometric_mean(ratios)])
        )


class Recording(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions = []

    def step(self, action):
        self.actions.append(action)
        return super().step(action)


def environments():
    """The bare loop takes the very actions that the learner took, so both reset as often."""
    steps, costs = 50_000, []
    print_header("Through `step()`", "Bare loop, µs a step", "`train` ÷ bare", "`Learner` ÷ bare")
    for name in (*PROBLEMS, "Blackjack-v1"):
        recording, env = Recording(gymnasium.make(name)), gymnasium.make(name)
        trainer(ql.load(recording), PLAIN, steps)()
        seconds = take_turns(
            {
                "bare": partial(python_loops.bare_steps, env, recording.actions),
                "train": trainer(ql.load(env, model=False), PLAIN, steps),
                "own": partial(own_loop, env, steps),
            },
            rounds=7,
        )
        ratios = (f"{seconds[way] / seconds['bare']:.2f}" for way in ("train", "own"))
        print_row(name, f"{seconds['bare'] / steps * 1e6:.1f}", *ratios)
        costs.append(seconds["train"] / seconds["bare"])
    judge("`train` through `step()` ÷ the bare loop", costs, most=1.3)


def own_loop(env, steps):
    learner = ql.Learner(int(env.action_space.n), PLAIN)
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = learner.act(state)
        following, reward, terminated, truncated, _ = env.step(action)
        learner.observe(state, action, reward, following, terminated, truncated)
        state = env.reset()[0] if terminated or truncated else following


def shop_reset(rng):
    return 5, 0


def shop_step(state, order, rng):
    stock, day = min(state[0] + order, 20), state[1]
    sold = min(stock, rng.integers(0, 9 if day >= 5 else 5))
    return (stock - sold, (day + 1) % 7), 3.0 * sold - order - 0.1 * stock, False


def walk_reset(rng):
    return 0, 0


def walk_step(state, action, rng):
    if rng.random() < 0.2:
        action = int(4 * rng.random())
    x = min(max(state[0] + (action == 0) - (action == 1), 0), 9)
    y = min(max(state[1] + (action == 2) - (action == 3), 0), 9)
    return (x, y), -1.0, x == 9 and y == 9


def simulators():
    leads = {"numpy": [], "lists": []}
    print_header(
        "Simulator",
        "Million steps/s",
        "Lead over a NumPy loop",
        "Lead over a loop of lists",
        "Lead over `compile=False`",
    )
    for name, functions in {
        "shop": (shop_reset, shop_step, 6),
        "slippery walk": (walk_reset, walk_step, 4),
    }.items():
        few = 200_000
        rates = rates_of(
            {
                "compiled": (trainer(ql.Simulator(*functions, gamma=0.99), PLAIN, STEPS), STEPS),
                "numpy": (
                    partial(python_loops.numpy_over_functions, *functions, steps=few, **SETTINGS),
                    few,
                ),
                "lists": (
                    partial(python_loops.dict_over_functions, *functions, steps=few, **SETTINGS),
                    few,
                ),
                "python": (
                    trainer(ql.Simulator(*functions, gamma=0.99, compile=False), PLAIN, few),
                    few,
                ),
            }
        )
        own = rates.pop("compiled")
        print_row(name, f"{own / 1e6:.1f}", *(f"{own / rate:.0f}×" for rate in rates.values()))
        for rival, found in leads.items():
            found.append(own / rates[rival])
    for loop, found in zip(("NumPy rows", "lists"), leads.values(), strict=True):
        what = f"A simulator's lead over a Python loop with {loop}"
        judge(what, found, least=100, form="{:.0f}×")


def widths():
    shapes = {
        "3 successors": (30, 4, 3),
        "300 successors": (30, 4, 300),
        "3 successors, 500 states": (500, 4, 3),
        "300 successors, 500 states": (500, 4, 300),
        "500 actions": (30, 500, 3),
        "a million states": (1_000_000, 4, 3),
    }
    seconds = take_turns(
        {
            name: trainer(mdp(random_model(*shape), 0.99), PLAIN, STEPS)
            for name, shape in shapes.items()
        },
        3,
    )
    print_header("Random model (30 states and 4 actions, unless said)", "ns a step")
    for name, time in seconds.items():
        print_row(name, f"{time / STEPS * 1e9:.0f}")
    for size, suffix in ((30, ""), (500, ", 500 states")):
        ratio = seconds[f"300 successors{suffix}"] / seconds[f"3 successors{suffix}"]
        judge(f"A step with 300 successors ÷ one with 3; {size} states", ratio, most=1.3)


if __name__ == "__main__":
    use_one_core()
    run_sections([rivals, variants, environments, simulators, widths], sys.argv[1:])
