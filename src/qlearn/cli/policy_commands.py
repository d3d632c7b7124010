"""The verbs that play episodes with a policy: `search`, `record` and `play`."""

import functools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qlearn as ql
from qlearn.cli import options as opt
from qlearn.cli import output, parsing
from qlearn.cli.saving import Saver, unused_path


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
    loaded = problem.load()
    linear = parsing.features_from(features)
    start = parsing.initial_from(initial, loaded, linear)
    saver = Saver(out)
    found = ql.search(
        loaded,
        linear,
        method=parsing.setting(method),
        seed=seed,
        initial=start,
        afterstates=afterstates,
        stochastic=stochastic,
        rounds=parsing.literal(rounds),
        steps=parsing.literal(steps),
    )
    interrupted = found.stopped == "interrupted"
    if interrupted and out is None:
        out = unused_path("interrupted", ".npz")
    saver.save_result(found, out, quietly=json)
    if json:
        names = "rounds steps seed stopped curve" + " value score interval" * (not interrupted)
        output.show_json(
            {"gamma": loaded.gamma} | output.attributes(found, names) | output.weights_of(found)
        )
    elif not interrupted:
        print(found)
    saver.finish(interrupted)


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
    from qlearn.files.outputs import check_table_path, write_table
    from qlearn.loading import load_policy

    loaded = problem.load()
    acting = (
        None if policy is None else load_policy(policy, loaded, parsing.features_from(features))
    )
    budget = {"steps": parsing.literal(steps), "episodes": parsing.literal(episodes)}
    saver = Saver(out, check=lambda path: check_table_path(path, "a log"))
    log = ql.record(loaded, acting, **budget, epsilon=epsilon, seed=seed)
    if saved := saver.save(functools.partial(write_table, log), out):
        print(f"Saved {len(log):,} rows to {saved}")
    saver.finish()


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
