"""The `train` verb."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import qlearn as ql
from qlearn.cli import gaming, output, parsing
from qlearn.cli import options as opt
from qlearn.cli.saving import Saver, unused_path


def train(
    problem: opt.ProblemOptions,
    learning: opt.AgentOptions,
    agent: opt.Method = None,
    target_epsilon: Annotated[
        float | None, Option(help="Expected Sarsa's separate target policy.")
    ] = None,
    initial: Annotated[
        str | None, Option(help="Starting values: a number, weights or a saved policy.")
    ] = None,
    target: opt.Target = None,
    explore: opt.Explore = None,
    parameters: Annotated[
        list[str] | None, Option("--parameter", metavar="NAME=VALUE", help="For those functions.")
    ] = None,
    rival: Annotated[
        str | None, Option(help="In a game: the other players' saved policy, or FILE.py:FUNCTION.")
    ] = None,
    stable: opt.Stable = None,
    steps: Annotated[str | None, opt.count_option("Stop after this many steps.")] = None,
    episodes: Annotated[str | None, opt.count_option("Stop after this many episodes.")] = None,
    seed: Annotated[int | None, Option(help="Fixes every random choice. Default: 0.")] = None,
    resume: Annotated[
        Path | None, Option(help="Go on from a saved run; a budget counts from its start.")
    ] = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Learn a policy by acting, and say how good it is. With no budget it stops by itself."""
    loaded = problem.load()
    keywords = learning.keywords()
    learner = parsing.agent_from(
        agent,
        **keywords,
        target_epsilon=target_epsilon,
        initial=parsing.initial_from(initial, loaded, keywords["features"]),
        target=parsing.from_script(target),
        explore=parsing.from_script(explore),
        parameters=parsing.keywords("--parameter", parameters) or None,
    )
    seats = learner if rival is None else gaming.seated(loaded, learner, rival)
    saver = Saver(out, resumed=resume, parts=gaming.files_of(loaded, rival))
    train_any: Any = ql.train
    run = train_any(
        loaded,
        seats,
        stable=parsing.literal(stable),
        steps=parsing.literal(steps),
        episodes=parsing.literal(episodes),
        seed=seed,
        resume=resume,
    )
    interrupted = run.stopped == "interrupted"
    if isinstance(run, ql.GameRun):
        gaming.show(run, saver.save(run.save, out), json)
        saver.finish(interrupted)
    if interrupted and out is None:
        out = unused_path("interrupted", ".npz")
        print(f"qlearn: saving to {out}; go on with --resume {out}", file=sys.stderr)
    saver.save_result(run, out, quietly=json)
    names = "steps episodes seed stopped"
    if not interrupted:  # the figures take time, and Ctrl-C should answer at once
        names += (
            " value optimal_value score share_tried settled missed_conditions returns lengths q"
        )
    if json:
        output.show_json(
            {"gamma": loaded.gamma} | output.attributes(run, names) | output.weights_of(run)
        )
    elif not interrupted:
        print(run)
    saver.finish(interrupted)
