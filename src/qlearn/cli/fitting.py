"""The `fit` verb."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import qlearn as ql
from qlearn.cli import inputs, output, parsing
from qlearn.cli import options as opt
from qlearn.cli.saving import Saver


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
    given: dict[str, Any] = {"method": method, "ridge": ridge, "hold_out": hold_out}
    given["problem"] = None if problem is None else ql.load(problem)
    given["features"] = parsing.features_from(features)
    inputs.note(*logs)
    saver = Saver(out)
    result = ql.fit(
        logs,
        gamma=gamma,
        columns=parsing.columns_from(columns),
        bins=parsing.bins_from(bins),
        seed=seed,
        caution=caution,
        agent=parsing.agent_from(agent),
        updates=parsing.literal(updates),
        decimal=decimal,
        **{name: value for name, value in given.items() if value is not None},
    )
    saver.save_result(result, out, quietly=json)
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
        print(result)
    saver.finish()
