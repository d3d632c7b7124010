"""The control problems, step for step against Gymnasium's."""

import gymnasium
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "twin"), [("mountain-car", "MountainCar-v0"), ("cart-pole", "CartPole-v1")]
)
def test_steps_equal_gymnasiums(load, name, twin):
    problem, env, rng = load(name), gymnasium.make(twin).unwrapped, np.random.default_rng(0)
    endings = 0
    for seed in range(20):
        env.reset(seed=seed)
        state = problem.reset(np.random.default_rng(seed))
        np.testing.assert_allclose(state, env.state, atol=1e-7)
        env.state = np.array(state)
        for _ in range(400):
            pumping = name == "mountain-car" and rng.random() < 0.9
            action = 2 * (state[1] >= 0) if pumping else int(rng.integers(len(problem.actions)))
            state, reward, terminated = problem.step(state, action, rng)
            assert (reward, terminated) == env.step(action)[1:3]
            np.testing.assert_allclose(state, env.state, atol=1e-9)
            if terminated:
                endings += 1
                break
    assert endings == 20
