"""The `solve` and `evaluate` verbs."""

from typing import Annotated

from typer import Argument, Option

import qlearn as ql
from qlearn.cli import options as opt
from qlearn.cli import output, parsing
from qlearn.cli.saving import Saver


def solve(
    problem: opt.ProblemOptions,
    tolerance: Annotated[float, Option(help="The largest error allowed in any value.")] = 1e-6,
    epsilon: opt.Exploring = 0.0,
    horizon: opt.Horizon = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Find the optimal policy of a problem whose model is known."""
    loaded = problem.load()
    saver = Saver(out)
    solution = ql.solve(loaded, tolerance=tolerance, epsilon=epsilon, horizon=horizon)
    saver.save_result(solution.policy, out, quietly=json)
    if json:
        facts = output.attributes(solution, "value error_bound method v q")
        labels = {"states": list(loaded.states), "actions": list(loaded.actions)}
        output.show_json(
            {
                "gamma": loaded.gamma,
                **facts,
                **labels,
                "policy": output.policy_as_json(solution.policy),
            }
        )
    else:
        print(solution)
    saver.finish()


def evaluate(
    problem: opt.ProblemOptions,
    policy: Annotated[str, Argument(help="A saved policy or run, or a rule: FILE.py:FUNCTION.")],
    baseline: Annotated[str | None, Option(help="Another policy or rule, to compare with.")] = None,
    epsilon: opt.Exploring = 0.0,
    horizon: opt.Horizon = None,
    episodes: Annotated[
        str | None, opt.count_option("How many to sample, where there is no model.")
    ] = None,
    seed: opt.Seed = 0,
    features: opt.SavedFeatures = None,
    json: opt.Json = False,
) -> None:
    """Say what a policy is worth: exactly with a model, else from fresh episodes."""
    from qlearn.loading import load_policy

    loaded = problem.load()
    linear = parsing.features_from(features)
    result = ql.evaluate(
        loaded,
        load_policy(policy, loaded, linear),
        baseline=None if baseline is None else load_policy(baseline, loaded, linear),
        epsilon=epsilon,
        horizon=horizon,
        episodes=parsing.literal(episodes),
        seed=seed,
    )
    if json:
        names = (
            "value score interval score_interval reward_per_step reward_per_step_interval exact "
            "episodes end_chance baseline_value gain gain_interval"
        )
        output.show_json({"gamma": loaded.gamma} | output.attributes(result, names))
    else:
        print(result)
