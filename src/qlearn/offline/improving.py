"""From a sample to the weights of a good policy: LSPI, and fitted Q-iteration."""

import math
from typing import Any, NamedTuple

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.offline.least_squares import Equations, Factors, Sample

RIDGES = 0.001, 0.03, 1.0, 30.0
"""Tried in turn. A ridge of 1 weighs as much as one row that says a weight is 0."""

_RESTLESS_SHARE = 0.05
_MOST_IMPROVEMENTS, _PATIENCE = 40, 6
_STILL_SHARE, _SIMILAR_SHARE, _TIE = 0.001, 0.15, 1e-9
_MOST_SWEEPS, _SWEEP_TOLERANCE = 20_000, 1e-6


class Improved(NamedTuple):
    weights: Floats
    ridge: float
    iterations: int
    converged: bool


def action_values(sample: Sample, weights: Floats) -> Floats:
    """Looks × actions; −inf where illegal."""
    encoded = sample.encoded
    return np.where(
        encoded.legal,
        (encoded.matrix @ weights + encoded.known).reshape(encoded.legal.shape),
        -np.inf,
    )


def features_of(sample: Sample, choices: Ints) -> Any:
    """Looks × features, for the action chosen in each."""
    return sample.encoded.matrix[np.arange(len(choices)) * sample.encoded.actions + choices]


def policy_iteration(sample: Sample, ridge: float | None) -> Improved:
    """LSPI. With no ridge given, it takes the least at which the result is sound."""
    attempts: list[tuple[tuple[bool, bool], Improved]] = []
    for one in RIDGES if ridge is None else [ridge]:
        improved, unrest = _iterate(sample, one)
        faults = sample.implausible(improved.weights), unrest > _RESTLESS_SHARE
        attempts.append((faults, improved))
        if not any(faults):
            break
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _iterate(sample: Sample, ridge: float) -> tuple[Improved, float]:
    """From the policy that acts at random. If the policies go round in a cycle, or stop getting
    closer, the weights with the least Bellman error are kept. Also returns the least share of rows
    at which an iteration changed the policy."""
    encoded, equations = sample.encoded, Equations(sample, ridge)
    following = sample.next_looks
    arrivals = np.bincount(following, minlength=len(encoded.legal)) / max(len(following), 1)
    looks = np.arange(len(arrivals))
    shares = encoded.legal / np.maximum(encoded.legal.sum(axis=1, keepdims=True), 1)
    chosen = sum(
        features_of(sample, np.full(len(looks), a)) * shares[:, [a]] for a in range(encoded.actions)
    )
    known = (shares * encoded.known.reshape(shares.shape)).sum(axis=1)
    choices, changed, seen = np.full(len(looks), -1), 1.0, set()
    best, least_error, fewest_changed, progressed = np.zeros(0), math.inf, math.inf, 0
    for iteration in range(1, _MOST_IMPROVEMENTS + 1):
        weights = equations.solve_quickly(
            sample.flows @ chosen, sample.flows @ known, nearly_as_before=changed < _SIMILAR_SHARE
        )
        q = action_values(sample, weights)
        greedy = q.argmax(axis=1)
        top = q[looks, greedy]
        switches = (choices < 0) | (top - q[looks, choices] > _TIE * np.abs(top).max())
        choices, changed = np.where(switches, greedy, choices), float(arrivals[switches].sum())
        if changed <= _STILL_SHARE:
            return Improved(weights, ridge, iteration, True), changed
        if not (error := _bellman_error(sample, weights, top)) >= least_error:
            best, least_error = weights, error
        if changed < fewest_changed:
            fewest_changed, progressed = changed, iteration
        if (key := hash(choices.tobytes())) in seen or iteration - progressed >= _PATIENCE:
            break
        seen.add(key)
        chosen = features_of(sample, choices)
        known = encoded.known[looks * encoded.actions + choices]
    return Improved(best, ridge, iteration, False), fewest_changed


def _bellman_error(sample: Sample, weights: Floats, top: Floats) -> float:
    targets = (sample.reward_totals + sample.gamma * (sample.flows @ top)) / sample.counts
    errors = targets - sample.features @ weights
    return float((sample.counts * errors**2).sum())  # BLAS would wake its threads for this


def value_iteration(sample: Sample, ridge: float | None) -> Improved:
    """Fitted Q-iteration. Next values are held to what the rewards allow, so it cannot diverge."""
    ridge = ridge or RIDGES[0]
    factors = Factors(sample.system(None), ridge)
    top, (low, high) = np.zeros(len(sample.encoded.legal)), sample.value_range
    sweeps = (
        _MOST_SWEEPS if sample.gamma == 1 else min(_MOST_SWEEPS, math.ceil(20 / (1 - sample.gamma)))
    )
    for sweep in range(1, sweeps + 1):
        targets = sample.reward_totals + sample.gamma * (sample.flows @ top)
        weights = factors.solve(sample.transposed @ targets)
        before, top = top, action_values(sample, weights).max(axis=1).clip(low, high)
        if np.abs(top - before).max() <= _SWEEP_TOLERANCE * np.abs(top).max():
            return Improved(weights, ridge, sweep, True)
    return Improved(weights, ridge, sweeps, False)
