"""The verbs that play episodes with a policy: `search`, `record` and `play`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import qlearn as ql
from qlearn.cli import options as opt
from qlearn.cli import output, parsing


def search(
    problem: opt.ProblemOptions,
    method: Annotated[
        str, Option(help="cross-entropy, hill-climbing, reinforce, or 'CrossEntropy(episodes=5)'.")
    ] = "cross-entropy",
    features: opt.Features = None,
    afterstates: opt.Afterstates = False,
    initial: Annotated[
        str | None, Option(help="Start from these weights, or this saved policy.")
    ] = None,
    stochastic: Annotated[bool, Option("--stochastic", help="Draw actions by softmax.")] = False,
    rounds: Annotated[str | None, opt.count_option("Stop after this many rounds.")] = None,
    steps: Annotated[
        str | None, opt.count_option("Stop after the round that reaches this many steps.")
    ] = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Tune a policy's weights by the return itself."""
    output.check_out(out, problem.source)
    loaded = problem.load()
    linear = parsing.features_from(features)
    found = ql.search(
        loaded,
        linear,
        method=parsing.setting(method),
        seed=seed,
        initial=parsing.initial_from(initial, loaded, linear),
        afterstates=afterstates,
        stochastic=stochastic,
        rounds=parsing.literal(rounds),
        steps=parsing.literal(steps),
    )
    interrupted = found.stopped == "interrupted"
    output.save(
        found, out or (output.unused_path("interrupted") if interrupted else None), quietly=json
    )
    if json:
        names = "rounds steps seed stopped curve" + " value score interval" * (not interrupted)
        output.show_json(
            {"gamma": loaded.gamma} | output.attributes(found, names) | output.weights_of(found)
        )
    elif not interrupted:
        print(found)
    raise typer.Exit(output.INTERRUPTED if interrupted else 0)


def record(
    problem: opt.ProblemOptions,
    out: Annotated[Path, Option(help="The log to write: .csv or .parquet.")],
    policy: Annotated[
        str | None, Argument(help="A saved policy, or FILE.py:FUNCTION. Default: random actions.")
    ] = None,
    steps: Annotated[str | None, opt.count_option("Stop after this many steps.")] = None,
    episodes: Annotated[str | None, opt.count_option("Stop after this many episodes.")] = None,
    epsilon: opt.Exploring = 0.0,
    seed: opt.Seed = 0,
    features: opt.SavedFeatures = None,
) -> None:
    """Write a log of decisions, in the form that fit reads."""
    from qlearn.loading import load_policy

    output.require_not_input(out, problem.source)
    loaded = problem.load()
    acting = (
        None if policy is None else load_policy(policy, loaded, parsing.features_from(features))
    )
    budget = {"steps": parsing.literal(steps), "episodes": parsing.literal(episodes)}
    log = ql.record(loaded, acting, **budget, epsilon=epsilon, seed=seed, out=out)
    print(f"Saved {len(log):,} rows to {out}")


def play(
    problem: opt.ProblemOptions,
    policy: Annotated[
        str | None, Argument(help="A saved policy, or FILE.py:FUNCTION. Default: train one first.")
    ] = None,
    second: Annotated[
        bool, Option("--second", help="In a game for two, let the policy begin.")
    ] = False,
    delay: Annotated[float, Option(help="Seconds between steps.")] = 0.1,
    steps: Annotated[str, opt.count_option("Show at most this many steps.")] = "5000",
    seed: opt.Seed = 0,
    features: opt.SavedFeatures = None,
) -> None:
    """Watch a policy play, or take it on in a game for two."""
    from qlearn.loading import load_policy

    loaded = problem.load()
    if policy is None:
        agent = ql.QLearning(afterstates=True) if loaded.takes_turns and loaded.after else None
        acting = ql.train(loaded, agent, seed=seed).policy
    else:
        acting = load_policy(policy, loaded, parsing.features_from(features))
    ql.play(loaded, acting, seed=seed, delay=delay, steps=parsing.literal(steps), first=not second)
