"""Many runs of Q-learning at once, as JAX `vmap` over `lax.scan`."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
from jax import lax


def learner(tables, *, alpha, epsilon, gamma, steps, block=50, unroll=1):
    """A function from an array of seeds to each run's mean return.

    Random numbers are drawn `block` steps at a time.
    """
    cumulative, next_state, reward, terminated, starts = map(jnp.asarray, tables[:5])
    states, actions, width = next_state.shape

    def step(carry, uniforms):
        q, state, length, total, episodes = carry
        explore, pick, outcome, restart = uniforms
        row = q[state]
        candidates = jnp.cumsum((row == row.max()) | (explore < epsilon))
        action = jnp.sum(candidates <= (pick * candidates[-1]).astype(jnp.int32))
        column = jnp.sum(cumulative[state, action, :-1] <= outcome) if width > 1 else 0
        following, ended = next_state[state, action, column], terminated[state, action, column]
        paid = reward[state, action, column]
        target = paid + jnp.where(ended, 0.0, gamma * q[following].max())
        new = row[action] + alpha * (target - row[action])
        q = q.at[state, action].set(new, mode="promise_in_bounds", unique_indices=True)
        over = ended | (length + 1 >= tables.max_steps)
        fresh = starts[(restart * len(starts)).astype(jnp.int32)]
        state, length = jnp.where(over, fresh, following), jnp.where(over, 0, length + 1)
        return (q, state, length, total + paid, episodes + over), None

    def run(seed):
        def run_block(carry, key):
            return lax.scan(step, carry, jax.random.uniform(key, (block, 4)), unroll=unroll)[
                0
            ], None

        keys = jax.random.split(jax.random.key(seed), steps // block)
        first = jnp.zeros((states, actions)), starts[0], jnp.int32(0), jnp.float32(0), jnp.int32(0)
        *_, total, episodes = lax.scan(run_block, first, keys)[0]
        return total / episodes

    batched = jax.jit(jax.vmap(run))
    return lambda seeds: batched(jnp.asarray(seeds)).block_until_ready()


def on_threads(learn, seeds, threads):
    """XLA leaves such small operations on one core, so each thread takes a share of the seeds."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(learn, (seeds[first::threads] for first in range(threads))))
