"""Q-learning as a JAX `jit` + `lax.scan` loop over the same tables."""

import os
from functools import partial

os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")

import jax
import jax.numpy as jnp
from jax import lax


def learner(tables, *, alpha, epsilon, gamma, steps):
    """A function from a seed to the learned table. Random numbers are drawn in bulk."""
    cumulative, next_state, reward, terminated, starts = map(jnp.asarray, tables[:5])
    states, actions, width = next_state.shape

    def step(carry, uniforms):
        q, state, length = carry
        explore, pick, outcome, restart = uniforms
        row = q[state]
        candidates = jnp.cumsum((row == row.max()) | (explore < epsilon))
        action = jnp.sum(candidates <= (pick * candidates[-1]).astype(jnp.int32))
        column = jnp.sum(cumulative[state, action, :-1] <= outcome) if width > 1 else 0
        following, ended = next_state[state, action, column], terminated[state, action, column]
        target = reward[state, action, column] + jnp.where(ended, 0.0, gamma * q[following].max())
        q = q.at[state, action].add(alpha * (target - row[action]), mode="promise_in_bounds")
        over = ended | (length + 1 >= tables.max_steps)
        fresh = starts[(restart * len(starts)).astype(jnp.int32)]
        return (q, jnp.where(over, fresh, following), jnp.where(over, 0, length + 1)), None

    @partial(jax.jit)
    def run(seed, block=10_000):
        def run_block(carry, key):
            return lax.scan(step, carry, jax.random.uniform(key, (block, 4)))[0], None

        keys = jax.random.split(jax.random.key(seed), steps // block)
        first = (jnp.zeros((states, actions)), starts[0], jnp.int32(0))
        return lax.scan(run_block, first, keys)[0][0]

    return lambda seed: run(seed).block_until_ready()
