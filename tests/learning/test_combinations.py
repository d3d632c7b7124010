"""Every combination of target, double, replay, trace, value store and kind of problem learns the
exact values of one small problem, or is refused with the reason.

The whole product compiles hundreds of loops, so it runs only with `pytest --exhaustive`. A process
keeps every loop in memory, so take a slice at a time, such as `-k "dyna and model"`.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest

import qlearn as ql

# The ledge: three places in a row, with a fall at either end. The edges pay and the wind blows
# back to the middle, where one may not stay. So exploring is costly, and each target has its own
# limit. A fall leads to a live state and episodes are short, so mistaking either end shows too.
PLACES = MOVES = (-1, 0, 1)
GAMMA, MAX_STEPS, WIND = 0.7, 4, 0.25
EPSILON, OWN_EPSILON = 0.9, 0.3


def legal(place, move):
    return place != 0 or move != 0


def mask(place):
    return [legal(place, move) for move in MOVES]


def after(place, move):
    return place + move, -0.25 * abs(move)


def outcome(place, move, windy):
    reached, cost = after(place, move)
    if abs(reached) == 2:
        return 0, cost - 2.0, True
    return 0 if windy else reached, cost + 2.0 * abs(reached), False


def outcomes(place, move):
    return [(WIND, *outcome(place, move, True)), (1 - WIND, *outcome(place, move, False))]


def reset(rng):
    return 0


def step(place, move, rng):
    return outcome(place, move, rng.random() < WIND)


class Ledge(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, self.info()

    def step(self, move):
        self.place, reward, fell = step(self.place, move, self.np_random)
        return self.place, reward, fell, False, self.info()

    def info(self):
        return {"action_mask": mask(self.place)}


def model():
    def moves(place):
        return [move for move in MOVES if legal(place, move)]

    return ql.MDP.from_function(0, moves, outcomes, gamma=GAMMA, max_steps=MAX_STEPS, after=after)


def simulator(**options):
    return ql.Simulator(
        reset, step, MOVES, gamma=GAMMA, max_steps=MAX_STEPS, legal=legal, after=after, **options
    )


def environment():
    problem = ql.load(Ledge(), gamma=GAMMA, max_steps=MAX_STEPS)
    problem.after = after
    return problem


def less_greedy(pick, read, probabilities):
    return (1 - OWN_EPSILON) * read[pick.argmax()] + OWN_EPSILON * read.mean()


def mirror(place, move):
    return -place, -move


def overlapping(place):
    return 0.25, 1.0 * (place == -1), 1.0 * (place == 0), 1.0 * (place == 1)


class Target(NamedTuple):
    make: Callable[..., ql.Agent]
    epsilon: float
    """Of the policy whose values it should learn."""
    steps: int = 6000
    tolerance: float = 0.1


TARGETS = {
    "q_learning": Target(ql.QLearning, 0.0),
    "sarsa": Target(ql.Sarsa, EPSILON, 20_000, 0.2),  # drawing the next action adds noise
    "expected_sarsa": Target(ql.ExpectedSarsa, EPSILON, tolerance=0.2),
    "own": Target(functools.partial(ql.Agent, target=less_greedy), OWN_EPSILON),
}
DOUBLES = {"single": False, "double": True}
REPLAYS = {
    "no_replay": 0,
    "buffer": 1,
    "buffer_alone": ql.Replay(2, direct=False),
    "counting": ql.Dyna(0),
    "dyna": ql.Dyna(1),
    "pathfinding": ql.Dyna(1, explore=True),
    "sweeping": ql.PrioritisedSweeping(2),
}
TRACES = {"no_trace": 0.0, "trace": 0.5}
STORES = {
    "table": {},
    "features": {"features": ql.Features(overlapping, 4)},
    "symmetry": {"symmetry": mirror},
    "afterstates": {"afterstates": True},
    "after_features": {"afterstates": True, "features": ql.Bins(5, bounds=[(-2.5, 2.5)])},
}
PROBLEMS = {
    "model": model,
    "compiled": simulator,
    "python": functools.partial(simulator, compile=False),
    "gymnasium": environment,
    "turns": lambda: ql.TurnBased(model()),
    "simulated_turns": lambda: ql.TurnBased(simulator()),
    "learner": simulator,
}


@functools.cache
def problem_of(kind):
    return PROBLEMS[kind]()


class Combination(NamedTuple):
    target: str
    double: str
    replay: str
    trace: str
    store: str
    kind: str

    def agent(self):
        make, _, steps, _ = TARGETS[self.target]
        return make(
            alpha=ql.Decay(0.5, 20 / steps, steps=steps, shape="exponential"),
            epsilon=EPSILON,
            double=DOUBLES[self.double],
            replay=REPLAYS[self.replay],
            trace=TRACES[self.trace],
            **STORES[self.store],
        )

    def refusal(self):
        if self.trace == "trace" and self.replay in ("buffer_alone", "sweeping"):
            return "the real step makes no update of its own"
        if self.trace == "trace" and self.replay == "pathfinding" and "sarsa" in self.target:
            return "on-policy trace needs the agent's own actions"
        return None

    def learn(self):
        problem, agent, steps = problem_of(self.kind), self.agent(), TARGETS[self.target].steps
        if self.kind != "learner":
            return ql.train(problem, agent, steps=steps).policy
        learner, rng, place, length = ql.Learner(problem, agent), np.random.default_rng(0), 0, 0
        for _ in range(steps):
            move, length = learner.act(place), length + 1
            reached, reward, fell = step(place, move, rng)
            learner.observe(place, move, reward, reached, fell, length == MAX_STEPS)
            place, length = (0, 0) if fell or length == MAX_STEPS else (reached, length)
        return learner.policy


EVERY = [
    Combination(*choices)
    for choices in itertools.product(TARGETS, DOUBLES, REPLAYS, TRACES, STORES, PROBLEMS)
]
PAIRS = [(place, move) for place in PLACES for move in MOVES if legal(place, move)]


def values_of(policy):
    return np.array([policy.values(place, mask=mask(place))[move] for place, move in PAIRS])


def iterated(epsilon, gamma):
    """Value iteration, since `solve` takes no ε for two players."""
    q = dict.fromkeys(PAIRS, 0.0)
    for _ in range(100):
        rows = {place: [q[pair] for pair in PAIRS if pair[0] == place] for place in PLACES}
        v = {place: (1 - epsilon) * max(x) + epsilon * np.mean(x) for place, x in rows.items()}
        q = {
            pair: sum(p * (r + gamma * v[to] * (not end)) for p, to, r, end in outcomes(*pair))
            for pair in PAIRS
        }
    return np.array(list(q.values()))


@functools.cache
def limit(epsilon, turns):
    if turns and epsilon > 0:
        return iterated(epsilon, -GAMMA)
    return values_of(ql.solve(problem_of("turns" if turns else "model"), epsilon=epsilon).policy)


def test_the_limits_are_right_and_too_far_apart_to_be_mistaken():
    assert iterated(0.0, -GAMMA) == pytest.approx(limit(0.0, True), abs=1e-5)
    assert iterated(EPSILON, GAMMA) == pytest.approx(limit(EPSILON, False), abs=1e-5)
    limits = list(itertools.product((0.0, OWN_EPSILON, EPSILON), (False, True)))
    for target, turns in itertools.product(TARGETS.values(), (False, True)):
        for wrong in set(limits) - {right := (target.epsilon, turns)}:
            assert abs(limit(*wrong) - limit(*right)).max() > 1.5 * target.tolerance


def test_what_has_no_meaning_is_refused_with_the_reason():
    for combination in filter(Combination.refusal, EVERY):
        with pytest.raises(ql.QlearnError, match=combination.refusal()):
            combination.learn()


def case(combination):
    # Other tests compile these loops anyway. Sweeps are where Sarsa's draw could starve a pair.
    quick = combination[:4] == ("q_learning", "single", "no_replay", "no_trace")
    quick |= combination == ("sarsa", "double", "sweeping", "no_trace", "table", "model")
    marks = () if quick else pytest.mark.exhaustive
    return pytest.param(combination, id="-".join(combination), marks=marks)


@pytest.mark.parametrize("combination", [case(x) for x in EVERY if not x.refusal()])
def test_it_learns_the_exact_values(combination):
    target = TARGETS[combination.target]
    exact = limit(target.epsilon, "turns" in combination.kind)
    assert values_of(combination.learn()) == pytest.approx(exact, abs=target.tolerance)
