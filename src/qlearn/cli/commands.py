"""The verbs. The library is imported inside them, so that `--help` stays quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qlearn as ql
from qlearn import catalog
from qlearn.cli import gaming, output, policy_commands, studying
from qlearn.cli import options as opt
from qlearn.errors import QlearnError

app = typer.Typer(
    help="Tabular and linear reinforcement learning and exact solvers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.command()
def train(
    problem: opt.Source,
    agent: opt.Method = None,
    alpha: Annotated[str | None, opt.schedule_option("The step size.")] = None,
    epsilon: Annotated[str | None, opt.schedule_option("The chance of a random action.")] = None,
    temperature: Annotated[str | None, opt.schedule_option("Explore by softmax instead.")] = None,
    target_epsilon: Annotated[
        float | None, Option(help="Expected Sarsa's separate target policy.")
    ] = None,
    initial: Annotated[
        str | None, Option(help="Starting values: a number, weights or a saved policy.")
    ] = None,
    double: Annotated[bool, Option("--double", help="Keep two estimates.")] = False,
    replay: Annotated[
        str | None, Option(help="Replayed updates a step: 8, 'Dyna(8)', 'PrioritisedSweeping(8)'.")
    ] = None,
    trace: Annotated[float | None, Option(help="λ, for eligibility traces.")] = None,
    accumulate: Annotated[
        bool, Option("--accumulate", help="Accumulating traces, not replacing.")
    ] = False,
    features: opt.Features = None,
    afterstates: opt.Afterstates = False,
    symmetry: Annotated[
        str | None,
        Option(help="FILE.py:FUNCTION, from a state and action to a pair that is alike."),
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
    gamma: opt.Gamma = None,
    max_steps: opt.MaxSteps = None,
    masks: opt.Masks = True,
    model: opt.UseModel = True,
    settings: opt.Settings = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Learn a policy by acting, and say how good it is. With no budget it stops by itself."""
    output.check_out(out, problem)
    loaded = opt.problem_from(problem, gamma, max_steps, masks, model, settings)
    linear = opt.features_from(features)
    learner = opt.agent_from(
        agent,
        alpha=opt.setting(alpha),
        epsilon=opt.setting(epsilon),
        temperature=opt.setting(temperature),
        target_epsilon=target_epsilon,
        initial=opt.initial_from(initial, loaded, linear),
        double=double,
        replay=opt.setting(replay),
        trace=trace,
        accumulate=accumulate,
        features=linear,
        afterstates=afterstates,
        symmetry=opt.from_script(symmetry),
        target=opt.from_script(target),
        explore=opt.from_script(explore),
        parameters={k: opt.literal(x) for k, x in opt.pairs("--parameter", parameters).items()}
        or None,
    )
    train_any: Any = ql.train
    run = train_any(
        loaded,
        learner if rival is None else gaming.seated(loaded, learner, rival),
        stable=opt.literal(stable),
        steps=opt.literal(steps),
        episodes=opt.literal(episodes),
        seed=seed,
        resume=resume,
    )
    if isinstance(run, ql.GameRun):
        raise typer.Exit(gaming.show(run, out, json))
    interrupted = run.stopped == "interrupted"
    if interrupted and out is None:
        out = output.unused_path("interrupted")
        print(f"qlearn: saving to {out}; go on with --resume {out}", file=sys.stderr)
    output.save(run, out, quietly=json)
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
        output.show(run)
    raise typer.Exit(output.INTERRUPTED if interrupted else 0)


@app.command()
def solve(
    problem: opt.Source,
    tolerance: Annotated[float, Option(help="The largest error allowed in any value.")] = 1e-6,
    epsilon: opt.Exploring = 0.0,
    horizon: opt.Horizon = None,
    gamma: opt.Gamma = None,
    max_steps: opt.MaxSteps = None,
    masks: opt.Masks = True,
    settings: opt.Settings = None,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Find the optimal policy of a problem whose model is known."""
    output.check_out(out, problem)
    loaded = opt.problem_from(problem, gamma, max_steps, masks, True, settings)
    solution = ql.solve(loaded, tolerance=tolerance, epsilon=epsilon, horizon=horizon)
    output.save(solution.policy, out, quietly=json)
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
        output.show(solution)


@app.command()
def evaluate(
    problem: opt.Source,
    policy: Annotated[str, Argument(help="A saved policy or run, or a rule: FILE.py:FUNCTION.")],
    baseline: Annotated[str | None, Option(help="Another policy or rule, to compare with.")] = None,
    epsilon: opt.Exploring = 0.0,
    horizon: opt.Horizon = None,
    episodes: Annotated[
        str | None, opt.count_option("How many to sample, where there is no model.")
    ] = None,
    seed: opt.Seed = 0,
    features: opt.SavedFeatures = None,
    gamma: opt.Gamma = None,
    max_steps: opt.MaxSteps = None,
    masks: opt.Masks = True,
    model: opt.UseModel = True,
    settings: opt.Settings = None,
    json: opt.Json = False,
) -> None:
    """Say what a policy is worth: exactly with a model, else from fresh episodes."""
    from qlearn.loading import load_policy

    loaded = opt.problem_from(problem, gamma, max_steps, masks, model, settings)
    linear = opt.features_from(features)
    result = ql.evaluate(
        loaded,
        load_policy(policy, loaded, linear),
        baseline=None if baseline is None else load_policy(baseline, loaded, linear),
        epsilon=epsilon,
        horizon=horizon,
        episodes=opt.literal(episodes),
        seed=seed,
    )
    if json:
        names = "value score interval exact episodes end_chance baseline_value gain gain_interval"
        output.show_json({"gamma": loaded.gamma} | output.attributes(result, names))
    else:
        output.show(result)


@app.command()
def fit(
    logs: Annotated[
        list[Path], Argument(metavar="LOG...", help="CSV, TSV, Excel, Parquet or JSON Lines.")
    ],
    gamma: Annotated[float, Option(help="The discount for each row.")],
    columns: Annotated[
        list[str] | None,
        Option(
            "--columns",
            "--column",
            metavar="ROLE=HEADER",
            help="Such as reward=profit or state=tier,age.",
        ),
    ] = None,
    bins: Annotated[
        list[str] | None,
        Option(
            metavar="HEADER=BINS",
            help="A count (age=5), edges (age=30,50 or age=30,) or one count for all.",
        ),
    ] = None,
    caution: Annotated[
        float, Option(help="Scales the evidence needed to depart from the log.")
    ] = 1.0,
    agent: Annotated[
        str | None, Option(help="Replay the rows through this agent, such as q-learning.")
    ] = None,
    updates: Annotated[str | None, opt.count_option("How many rows to replay.")] = None,
    features: opt.Features = None,
    method: Annotated[str | None, Option(help="With features: lspi, fqi or lstd.")] = None,
    problem: Annotated[
        str | None,
        Option(help="With features: the log's source, for its legal actions and states."),
    ] = None,
    ridge: Annotated[
        float | None, Option(help="With features: draws the weights toward 0.")
    ] = None,
    hold_out: Annotated[
        float | None, Option(help="With features: the share of episodes kept for the estimate.")
    ] = None,
    decimal: opt.Decimal = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    json: opt.Json = False,
) -> None:
    """Find a policy from a log of past decisions, and say what the data supports."""
    output.check_out(out, *logs)
    given: dict[str, object] = {"method": method, "ridge": ridge, "hold_out": hold_out}
    given["problem"] = None if problem is None else ql.load(problem)
    result = ql.fit(
        logs,
        gamma=gamma,
        columns=opt.columns_from(columns),
        bins=opt.bins_from(bins),
        seed=seed,
        caution=caution,
        agent=opt.agent_from(agent),
        updates=opt.literal(updates),
        decimal=decimal,
        features=opt.features_from(features),
        **{name: value for name, value in given.items() if value is not None},
    )
    output.save(result, out, quietly=json)
    if json and features:
        names = (
            "gamma rows episodes value interval logged_value gain method ridge iterations converged"
        )
        output.show_json(
            output.attributes(result, names) | {"policy": None} | output.weights_of(result)
        )
    elif json:
        names = "gamma rows episodes value interval logged_value gain gain_interval needs"
        output.show_json(
            output.attributes(result, names) | {"policy": output.policy_as_json(result.policy)}
        )
    else:
        output.show(result)


policy_commands.register(app)


@app.command(context_settings={"ignore_unknown_options": True})  # a state may be −3
def act(
    policy: opt.SavedPolicy,
    state: Annotated[
        list[str], Argument(help="A state, its parts one by one, or a file of cases.")
    ],
    default: Annotated[
        str | None, Option(help="The action for a state that the policy never saw.")
    ] = None,
    steps_left: Annotated[
        int | None, Option(help="For a policy that was solved with a horizon.")
    ] = None,
    problem: Annotated[
        str | None, Option(help="For a policy that needs its problem's code, such as afterstates.")
    ] = None,
    features: opt.SavedFeatures = None,
    settings: opt.Settings = None,
    decimal: opt.Decimal = None,
    out: Annotated[
        Path | None, Option(help="Write the cases, with their actions, to this CSV file.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Print a saved policy's action in a state, or for each row of a file."""
    from qlearn.cli import acting

    loaded = (
        None if problem is None else opt.problem_from(problem, None, None, True, True, settings)
    )
    saved = ql.Policy.load(policy, problem=loaded, features=opt.features_from(features))
    request = acting.Request(saved, default, steps_left, json)
    if acting.names_a_file(request.policy, state):
        output.check_out(out, policy, state[0])
        request.answer_cases(Path(state[0]), decimal, out)
    elif out is not None:
        raise QlearnError("--out is for a file of cases.")
    else:
        request.answer_state(state)


studying.register(app)


@app.command("list")
def list_problems(json: opt.Json = False) -> None:
    """Show the built-in problems."""
    described = {name: description for name, (_, description) in catalog.BUILT_IN.items()}
    if json:
        output.show_json({"problems": described})
        return
    for name, description in described.items():
        output.show(f"{name:20}{description}")
    output.show(
        "\nAlso: any Gymnasium id with discrete actions (Taxi-v4, FrozenLake-v1, CartPole-v1),"
        "\na grid map, a model table, or FILE.py:NAME."
    )
