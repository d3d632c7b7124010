import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

import qlearn as ql
from qlearn.catalog import BUILT_IN


class Tabled(gym.Env):
    """Its table repeats a successor, has an impossible outcome, and ends in a state that goes
    on."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(1)

    def __init__(self, bonus=0, chance=0.5):
        self.bonus, self.chance = bonus, chance
        self.P = {
            0: {0: [(0.5, 1, 2, True), (0.5, 1, 4, True), (0, 0, 99, False)]},
            1: {0: [(1, 1, 50, False)]},
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, (2 if self.np_random.random() < self.chance else 4) + self.bonus, True, False, {}


class Costly(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


def test_termination_belongs_to_the_transition():
    assert ql.solve(ql.load(Tabled())).value == 3
    assert set(ql.train(ql.load(Tabled()), episodes=50).returns) == {2, 4}


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: -r),
        lambda: wrappers.TransformAction(gym.make("FrozenLake-v1"), lambda a: 3 - a, None),
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        Costly,
        lambda: Tabled(bonus=1),
        lambda: Tabled(chance=0.6),
    ],
)
def test_a_table_that_does_not_describe_step_is_not_used(make):
    problem = ql.load(make())
    assert ql.train(problem, ql.QLearning(), steps=50).optimal_value is None
    with pytest.raises(ql.QlearnError, match="only be sampled"):
        ql.solve(problem)


@pytest.mark.parametrize("model", [True, False])
def test_masks_are_honoured_unless_turned_off(model):
    taxi = gym.make("Taxi-v4").unwrapped
    legal = np.array([taxi.action_mask(state) for state in range(500)], bool)
    agent = ql.QLearning(epsilon=1)
    run = ql.train(ql.load("Taxi-v4", model=model), agent, steps=5000)
    assert not run.visits[~legal].any()
    seen = run.visits.any(axis=1)
    np.testing.assert_array_equal(np.isfinite(run.q[seen]), legal[seen])
    assert (
        ql.train(ql.load("Taxi-v4", model=model, masks=False), agent, steps=500)
        .visits[~legal]
        .any()
    )
    assert run.lengths.max() == 200


def test_blackjack_learns_the_obvious():
    policy = ql.train(
        ql.load("Blackjack-v1", gamma=1), ql.QLearning(epsilon=0.5), episodes=20_000
    ).policy
    assert [policy.act(state) for state in ((20, 10, 0), (20, 6, False), (11, 10, 0))] == [0, 0, 1]


class Counter(gym.Env):
    action_space = spaces.Discrete(2, start=5)

    def __init__(self, space, observe, mask=lambda n: [1, 1]):
        self.observation_space, self.observe, self.mask, self.steps = space, observe, mask, 0

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return self.observe(0), {"action_mask": self.mask(self.steps)}

    def step(self, action):
        self.count, self.steps = self.count + 1, self.steps + 1
        return self.observe(self.count), action, self.count == 2, False, {}


@pytest.mark.parametrize(
    ("space", "observe", "state"),
    [
        (spaces.Discrete(3, start=-1), lambda n: np.int64(n - 1), 0),
        (spaces.MultiDiscrete([3, 2]), lambda n: np.array([n, 1]), (1, 1)),
        (spaces.MultiDiscrete([10**6] * 2), lambda n: np.array([n, 1]), np.array([1, 1])),
        (
            spaces.Dict(b=spaces.Discrete(3), a=spaces.Discrete(2)),
            lambda n: {"a": 0, "b": n},
            {"a": 0, "b": 1},
        ),
    ],
)
def test_any_discrete_observations_will_do(space, observe, state):
    run = ql.train(ql.load(Counter(space, observe)), ql.QLearning(alpha=1, epsilon=1), episodes=40)
    assert run.policy.values(state) == {5: 5, 6: 6}


def test_a_mask_that_the_observation_does_not_explain_is_refused():
    env = Counter(spaces.Discrete(3), int, lambda steps: [1, steps == 0])
    with pytest.raises(ql.QlearnError, match="changed between visits"):
        ql.train(ql.load(env), ql.QLearning(), episodes=3)


SIMULATORS = [
    ql.Simulator(
        lambda rng: (0, 0.5),
        lambda s, a, rng: ((s[0] + a, rng.random()), 1, s[0] > 3),
        2,
        gamma=0.9,
    ),
    ql.Simulator(
        lambda rng: "a",
        lambda s, a, rng: (a, 1, False),
        ["a", "b"],
        gamma=0.9,
        legal=lambda s, a: s != a,
    ),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [*BUILT_IN, "Taxi-v4", *SIMULATORS], ids=str)
def test_any_problem_is_a_valid_environment(source):
    problem = ql.load(source, max_steps=9 if source == "baird" else None)
    if isinstance(problem, ql.Game):
        problem = problem.against([lambda state: state[0]])
    check_env((problem.against("random") if problem.takes_turns else problem).to_gymnasium())


def test_an_exported_problem_is_the_same_problem(load):
    grid = load("grid-4x3")
    counting = ql.QLearning(epsilon=1, replay=ql.PrioritisedSweeping(5))
    run = ql.train(ql.load(grid.to_gymnasium(), gamma=0.9), counting, steps=100_000)
    np.testing.assert_allclose(run.q, ql.solve(grid).q, atol=0.06)


class Lock(gym.Env):
    """A random walk would never reach the end."""

    observation_space, action_space = spaces.Discrete(40), spaces.Discrete(2)

    def __init__(self, factor):
        self.factor = factor
        self.P = {
            s: {0: [(1, 0, 0, False)], 1: [(1, (s + 1) % 40, s == 39, s == 39)]} for s in range(40)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        _, self.state, reward, terminated = self.P[self.state][action][0]
        return self.state, self.factor * reward, terminated, False, {}


def test_a_table_is_checked_in_its_far_corners_too():
    assert [isinstance(ql.load(Lock(factor)), ql.MDP) for factor in (1, 100)] == [True, False]


def test_dict_observations_can_be_passed_back():
    space = spaces.Dict(b=spaces.MultiDiscrete([3, 3]), a=spaces.Dict(c=spaces.Discrete(2)))
    problem = ql.load(Counter(space, lambda n: {"b": np.array([n, 1]), "a": {"c": 0}}), gamma=1)
    observation, _ = problem.env.reset()
    assert ql.train(problem, ql.QLearning(epsilon=1), episodes=40).policy.act(observation) == 6
    assert ql.Learner(problem).act(observation) in (5, 6)
    assert ql.evaluate(problem, lambda seen: 5 + seen["b"][0], episodes=2).value == 11


def test_a_time_limit_inside_wrappers_cannot_be_raised():
    with pytest.raises(ql.QlearnError, match="after 200 steps"):
        ql.load(wrappers.TransformReward(gym.make("Taxi-v4"), float), max_steps=500)


def test_a_copy_of_an_exported_problem_has_its_own_luck(load):
    def walk(env):
        return [env.step(2)[0] for _ in range(3)]

    env = load("grid-4x3").to_gymnasium()
    for seed in range(20):
        env.reset(seed=seed)
        twin = copy.deepcopy(env)
        assert walk(twin) == walk(env)
