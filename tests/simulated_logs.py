"""Logs drawn from known models, and the truth to hold `fit` against. NumPy alone does the sums."""

from typing import NamedTuple

import numpy as np

import qlearn as ql


class World(NamedTuple):
    moves: np.ndarray  # states × actions × (states + the end)
    rewards: np.ndarray
    noise: float
    behaviour: np.ndarray
    start: np.ndarray
    gamma: float

    def value(self, shares):
        moves = np.einsum("sa,sat->st", shares, self.moves[..., :-1])
        rewards = (shares * self.rewards).sum(axis=1)
        return np.linalg.solve(np.eye(len(moves)) - self.gamma * moves, rewards)

    def best_choices(self):
        values = np.zeros(len(self.start))
        for _ in range(600):
            q = self.rewards + self.gamma * self.moves[..., :-1] @ values
            values = q.max(axis=1)
        return q.argmax(axis=1)


def random_world(rng, states=8, actions=3, habit="random", noise=1.0):
    moves = rng.dirichlet(np.full(states, 0.3), (states, actions))
    ending = rng.uniform(0.03, 0.2, (states, actions, 1))
    moves = np.concatenate([moves * (1 - ending), ending], axis=2)
    start = rng.dirichlet(np.ones(states))
    world = World(moves, rng.normal(0.5, 0.5, (states, actions)), noise, None, start, 0.95)
    usual = world.best_choices() if habit == "expert" else rng.integers(actions, size=states)
    if habit == "sensible":  # knows the values roughly
        values = world.value(np.eye(actions)[world.best_choices()])
        q = world.rewards + world.gamma * moves[..., :-1] @ values
        usual = (q + rng.normal(0, 0.5, q.shape)).argmax(axis=1)
    share = 0.0 if habit == "uniform" else 0.7
    return world._replace(behaviour=share * np.eye(actions)[usual] + (1 - share) / actions)


def churn_world(rng):
    """Customers pay each month and rarely leave; an offer costs a little and keeps more of them."""
    leaving = np.array([[0.02, 0.015], [0.06, 0.03], [0.2, 0.08]])[..., None]
    drift = np.array([[0.85, 0.12, 0.03], [0.2, 0.65, 0.15], [0.05, 0.25, 0.7]])[:, None]
    moves = np.concatenate([drift * (1 - leaving), leaving], axis=2)
    rewards = np.array([[10.0, 7.0]] * 3)
    return World(moves, rewards, 0.0, np.tile([0.8, 0.2], (3, 1)), np.array([0.6, 0.3, 0.1]), 0.97)


def draw(rng, chances):
    return (chances.cumsum(axis=-1)[..., :-1] <= rng.random(len(chances))[:, None]).sum(axis=-1)


def simulate(world, rng, episodes, cut=10_000, next_state=True):
    states = len(world.start)
    episode, state, steps = np.arange(episodes), draw(rng, np.tile(world.start, (episodes, 1))), []
    while len(episode) and len(steps) < cut:
        action = draw(rng, world.behaviour[state])
        reward = world.rewards[state, action] + world.noise * rng.standard_normal(len(state))
        following = draw(rng, world.moves[state, action])
        ended = following == states
        steps.append((episode, state, action, reward, np.where(ended, state, following), ended))
        episode, state = episode[~ended], following[~ended]
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    names = "episode", "state", "action", "reward", "next_state", "terminated"
    return {
        n: c[order] for n, c in zip(names, columns, strict=True) if next_state or n != "next_state"
    }


class Case(NamedTuple):
    world: object
    episodes: int
    cut: int = 10_000
    next_state: bool = True


CASES = {
    "thin: 15 episodes": Case(random_world, 15),
    "thin: 60 episodes": Case(random_world, 60),
    "rich: 3,000 episodes": Case(random_world, 3000),
    "thin, 40 states": Case(lambda rng: random_world(rng, states=40), 100),
    "thin, actions at random": Case(lambda rng: random_world(rng, habit="uniform"), 60),
    "thin, by someone sensible": Case(lambda rng: random_world(rng, habit="sensible"), 60),
    "thin, by an expert": Case(lambda rng: random_world(rng, habit="expert"), 60),
    "one-row episodes": Case(random_world, 600, cut=1),
    "cut off after 3 rows, no next_state": Case(random_world, 300, 3, False),
    "churn, thin": Case(churn_world, 50),
    "churn, cut off after 6 rows, no next_state": Case(churn_world, 1000, 6, False),
}


def trial(case, logs):
    """The shares of logs whose value and gain were covered, and whose policy was worse than the
    logged behaviour, and worse than both that and its usual actions; and the mean share of the
    possible gain that was won."""
    results = []
    for seed in range(logs):
        rng = np.random.default_rng(seed)
        world = case.world(rng)
        log = simulate(world, rng, *case[1:])
        fit = ql.fit(log, gamma=world.gamma, seed=seed)
        usual, one_hot = world.behaviour.argmax(axis=1), np.eye(world.rewards.shape[1])
        choices = [fit.policy.act(state, default=usual[state]) for state in range(len(usual))]
        value, logged, best = (
            world.start @ world.value(shares)
            for shares in (one_hot[choices], world.behaviour, one_hot[world.best_choices()])
        )
        covered = fit.interval[0] <= value <= fit.interval[1]
        gain_covered = fit.gain_interval[0] <= value - logged <= fit.gain_interval[1]
        habit = world.start @ world.value(one_hot[usual])
        worse = value < logged, value < min(logged, habit - 1e-9)
        results.append((covered, gain_covered, *worse, (value - logged) / (best - logged)))
    return np.mean(results, axis=0)
