"""What a run says of itself is true of it."""

import gymnasium
import numpy as np
import pytest

import qlearn as ql


def zero(rng):
    return 0


def words(run):
    return " ".join(str(run).split())


def rare_loss(state, action, rng):
    return 0, (2 - 5002 * (rng.random() < 0.001)) if action else 1, False


class Gamble(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return *rare_loss(0, action, self.np_random), False, {}


@pytest.mark.parametrize("seeds", [4, pytest.param(40, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("form", ["compiled", "python", "environment"])
def test_a_loss_at_one_in_a_thousand_is_avoided(form, seeds):
    problem = ql.Simulator(zero, rare_loss, 2, gamma=0.9, compile=form == "compiled")
    problem = ql.load(Gamble(), gamma=0.9) if form == "environment" else problem
    runs = [ql.train(problem, seed=seed) for seed in range(seeds)]
    assert sum(run.policy.act(0) == 1 for run in runs) <= seeds // 40
    assert min(run.visits[0, 1] for run in runs) > 7000  # which misses it one time in 1,000


def test_a_named_agent_also_waits_for_rare_outcomes():
    random = ql.Simulator(zero, rare_loss, 2, gamma=0.9, compile=False)
    certain = ql.Simulator(zero, lambda s, a, rng: (0, a, False), 2, gamma=0.9, compile=False)
    # With this seed, its latest values favour the gamble at step 100,000, unlike their average.
    assert (run := ql.train(random, ql.QLearning(), seed=20)).steps > 100_000
    assert run.policy.act(0) == 0
    assert 10_000 < ql.train(certain, ql.QLearning()).steps < 20_000


def test_the_report_says_how_rare_an_outcome_it_could_miss():
    def step(state, action, rng):
        return 0, (2 - 1e15 * (rng.random() < 1e-14)) if action else 1, False

    run = ql.train(ql.Simulator(zero, step, 2, gamma=0.9))
    taken, other = (float(f"{tries // 3:.2g}") for tries in run.visits[0, ::-1])
    assert f"rarer than 1 in {taken:,.0f} of an action that the policy takes" in words(run)
    assert f"rarer than 1 in {other:,.0f} of one that it passes over" in words(run)
    assert "loses nothing" not in words(run)
    assert words(run).startswith("Certainty equivalence with count-based exploration on")


def test_states_that_are_still_new_are_reported():
    problem = ql.Simulator(zero, lambda s, a, rng: (rng.integers(10**9), a, False), 2, gamma=0.9)
    assert "about 1 step in 1 still finds" in words(ql.train(problem, steps=500))


class Wearing(Gamble):
    """Pushing pays more, until the wear that it causes, which nobody sees, breaks the machine."""

    def reset(self, **options):
        self.wear = 0
        return super().reset(**options)

    def step(self, action):
        self.wear += action
        return 0, -1e7 if self.wear == 1001 else 1.0 + action, False, False, {}


def test_a_contradiction_is_reported():
    run = ql.train(ql.load(Wearing(), gamma=0.99))
    assert run.q.max() == pytest.approx(200, rel=0.01)
    assert run.value < 0
    assert not run.settled
    assert "fresh episodes contradict that" in words(run)


def test_sound_runs_are_not_contradicted():
    problem = ql.Simulator(zero, lambda s, a, rng: (a, s - 0.5 + rng.normal(), False), 2, gamma=0.9)
    assert ql.train(problem).settled
    assert "contradict" not in words(ql.train(problem, ql.Sarsa(epsilon=0.5), steps=100_000))


@pytest.mark.parametrize(
    ("name", "options", "agent"),
    [
        ("cliff", {}, ql.Sarsa()),
        ("cliff", {}, ql.QLearning(replay=ql.Dyna(0))),
        ("chain-walk", {}, ql.ExpectedSarsa()),
        ("CliffWalking-v1", {"model": False}, ql.QLearning()),
        ("chain-walk", {}, ql.Sarsa(features=ql.Polynomial(2))),
    ],
    ids=repr,
)
def test_a_named_agent_is_the_same_with_a_budget_or_without(name, options, agent):
    problem = ql.load(name, **options)
    stopped = ql.train(problem, agent)
    budgeted = ql.train(problem, agent, steps=stopped.steps)
    np.testing.assert_array_equal(stopped.q, budgeted.q)
    np.testing.assert_array_equal(stopped.returns, budgeted.returns)
    assert words(stopped).startswith(repr(agent))


def test_the_default_method_goes_on_under_its_own_name(load):
    lake = load("FrozenLake-v1")
    run = ql.train(lake)
    longer = ql.train(lake, run.agent, resume=run, steps=run.steps + 100)
    np.testing.assert_allclose(longer.q, run.q, atol=1e-3)  # still the counted model's
    with pytest.raises(ql.QlearnError, match="no agent and no budget"):
        ql.train(lake, run.agent, steps=100)


def test_sarsa_reaches_the_cliffs_edge_with_the_manuals_schedule(cliff):
    agent = ql.Sarsa(alpha=0.05, epsilon=ql.PerVisit(1))
    assert [ql.train(cliff, agent, steps=200_000, seed=x).value for x in range(10)] == [-7] * 10


def random_walk(gamma):
    def outcomes(place, action):
        for move in (-1, 1):
            yield 0.5, place + move, move * (abs(place + move) == 10), abs(place + move) == 10

    return ql.MDP.from_function(0, 1, outcomes, gamma=gamma)


def doubled(pick, read, probabilities):
    return 1.2 * read.max()


OVERSHOOTING = {"alpha": 0.9, "trace": 0.99, "accumulate": True}


@pytest.mark.parametrize("gamma", [1, 0.999])
@pytest.mark.parametrize(
    "agent",
    [
        ql.Sarsa(**OVERSHOOTING),
        ql.QLearning(double=True, **OVERSHOOTING),
        ql.Sarsa(features=ql.OneHot(), **OVERSHOOTING),
        ql.Sarsa(features=ql.Bins(19), **OVERSHOOTING),
        ql.Agent(target=doubled, alpha=0.9),
    ],
    ids=repr,
)
def test_divergence_is_caught_by_every_interface(agent, gamma):
    walk = random_walk(gamma)
    with pytest.raises(ql.DivergenceError, match="grow without bound"):
        ql.train(walk, agent, steps=3000)
    with pytest.warns(ql.QlearnWarning, match="diverged"):
        assert ql.sweep(walk, agent, seeds=1, steps=3000).stopped.tolist() == [["diverged"]]

    def learn(learner, env):
        place, _ = env.reset(seed=0)
        for _ in range(5000):
            after, reward, ended, _, _ = env.step(0)
            learner.observe(walk.states[place], 0, reward, walk.states[after], ended)
            place = env.reset()[0] if ended else after

    with pytest.raises(ql.DivergenceError, match="grow without bound"):
        learn(ql.Learner(walk, agent), walk.to_gymnasium())


@pytest.mark.parametrize(
    "agent",
    [ql.Sarsa(epsilon=0.01, **OVERSHOOTING), ql.Agent(target=doubled, alpha=0.05)],
    ids=repr,
)
def test_divergence_is_caught_in_a_game(load, agent):
    with pytest.raises(ql.DivergenceError, match="grow without bound"):
        ql.train(load("prisoners-dilemma"), agent, steps=5000)


def test_large_values_that_are_right_are_not_divergence(cliff):
    def with_bonus(pick, read, probabilities):
        return read.max() + 100

    idle = ql.MDP.from_arrays(np.ones((1, 1, 1)), [[0]], gamma=0.9)
    assert ql.train(idle, ql.Agent(target=with_bonus, alpha=1), steps=999).q == pytest.approx(900)
    assert ql.train(cliff, ql.Sarsa(trace=0.9, initial=1e9), steps=999).q.max() > 1e8


def test_advice_is_given_only_where_it_holds(cliff, load):
    def missed(problem, agent):
        return " ".join(ql.train(problem, agent, steps=200).missed_conditions)

    assert "noise" not in missed(cliff, ql.ExpectedSarsa(alpha=1))
    assert "noise persists" in missed(cliff, ql.Sarsa(alpha=1, epsilon=0.1))
    assert "noise persists" in missed(load("grid-4x3"), ql.ExpectedSarsa(alpha=1))
    assert "noise persists" not in missed(load("Taxi-v4", model=False), ql.QLearning(alpha=1))
    assert missed(random_walk(1), ql.Sarsa(epsilon=0)) == ""
    assert "untried" in missed(load("Taxi-v4"), ql.QLearning(epsilon=0))
    assert missed(load("chain-walk"), ql.QLearning(epsilon=0, initial=100)).endswith("is 0)")


class Insurance(Gamble):
    def step(self, action):
        return 0, -1e5 * (self.np_random.random() < 1e-12) if action else -2, False, False, {}


def test_steps_that_draw_are_taken_as_random_and_a_random_start_is_not():
    assert ql.train(ql.load(Insurance(), gamma=0.9)).steps >= 100_000
    certain = ql.Simulator(
        lambda rng: int(rng.integers(3)), lambda s, a, rng: (s, a, True), 2, gamma=1, compile=False
    )
    assert ql.train(certain).steps < 20_000


def test_the_report_admits_what_a_time_limit_kept_from_it():
    def step(state, action, rng):
        return state + action, 50 if state >= 12 else 1 - action, False

    run = ql.train(ql.Simulator(zero, step, 2, gamma=0.99, max_steps=10))
    assert "2 pairs that it never tried (the value counts what lies past 10 steps" in words(run)


def test_values_that_grow_for_ever_have_not_settled():
    loop = ql.Simulator(zero, lambda s, a, rng: (0, 1 - a, a == 1), 2, gamma=1)
    run = ql.train(loop, ql.QLearning(), steps=10_000)
    assert (run.value, run.settled) == (np.inf, False)
    assert "gains reward for ever" in words(run)
