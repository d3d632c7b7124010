"""The verbs that make many runs: `sweep` and `reproduce`."""

import contextlib
import dataclasses
import functools
import itertools
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qlearn as ql
from qlearn.cli import INTERRUPTED, output, parsing
from qlearn.cli import options as opt
from qlearn.cli.saving import Saver, unused_path
from qlearn.errors import QlearnError
from qlearn.files.atomic import check_destination

_CONNECTION_SECONDS = 10


def _values(description: str) -> Any:
    return Option(metavar="VALUES", help=description)


Workers = Annotated[int | None, Option(help="How many threads or processes. Default: all cores.")]


def sweep(
    problem: opt.ProblemOptions,
    agent: Annotated[
        list[str] | None, Option(help="q-learning, sarsa or expected-sarsa. Give it once for each.")
    ] = None,
    alpha: Annotated[list[str] | None, _values("The step size, or a schedule.")] = None,
    epsilon: Annotated[list[str] | None, _values("The chance of a random action.")] = None,
    temperature: Annotated[list[str] | None, _values("Explore by softmax instead.")] = None,
    initial: Annotated[list[str] | None, _values("Starting values.")] = None,
    replay: Annotated[list[str] | None, _values("Replayed updates a step, or 'Dyna(8)'.")] = None,
    trace: Annotated[list[str] | None, _values("λ, for eligibility traces.")] = None,
    double: Annotated[bool, Option("--double", help="Keep two estimates.")] = False,
    features: Annotated[list[str] | None, _values("Linear values, such as 'Tiles(8, 8)'.")] = None,
    afterstates: opt.Afterstates = False,
    target: opt.Target = None,
    explore: opt.Explore = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUES", help="Any setting of the agents, such as double=false,true."),
    ] = None,
    seeds: Annotated[str, opt.count_option("How many runs of each agent.")] = "30",
    steps: Annotated[str | None, opt.count_option("Each run's budget in steps.")] = None,
    episodes: Annotated[str | None, opt.count_option("Each run's budget in episodes.")] = None,
    stable: opt.Stable = None,
    checkpoints: Annotated[int, Option(help="Evaluate each run exactly this many times.")] = 0,
    keep: Annotated[str | None, Option(help="Every run's curves, or only summaries.")] = None,
    by: Annotated[
        str | None, Option(help="The score: mean_return, final_return, reward_per_step or value.")
    ] = None,
    best: Annotated[bool, Option(help="Score the best of several agents on fresh seeds.")] = True,
    workers: Workers = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    store: Annotated[
        Path | None, Option(help="A folder for finished runs. The same command does the rest.")
    ] = None,
    out: Annotated[Path | None, Option(help="Save a row for each run: .csv or .parquet.")] = None,
    curves: Annotated[Path | None, Option(help="Save the curves: .csv or .parquet.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the curves: .png, .svg or .pdf.")] = None,
    json: opt.Json = False,
) -> None:
    """Compare agents and settings over many seeds. Several VALUES make a grid: 0.1,0.5."""
    from qlearn.files import figures
    from qlearn.studies.runs import require_score

    _check_outputs([path for path in (out, curves) if path], plot)
    given = {"alpha": alpha, "epsilon": epsilon, "temperature": temperature, "initial": initial}
    given |= {"replay": replay, "trace": trace, "features": features}
    given |= {"double": ["true"] * double, "afterstates": ["true"] * afterstates}
    for written, values in parsing.pairs("--grid", grid).items():
        name = written.replace("-", "_")
        given[name] = [*(given.get(name) or ()), values]
    loaded = problem.load()
    require_score(by, checkpoints or isinstance(loaded, ql.Game))
    agents, varied = _agents_and_grid(loaded, agent, given, target, explore)
    saver = Saver(out, curves, plot, check=check_destination)
    with _client(cluster) as executor:
        with warnings.catch_warnings():
            if not json:
                warnings.filterwarnings("ignore", "In this study")  # the report says it
            study = ql.sweep(
                loaded,
                agents,
                grid=varied,
                seeds=parsing.literal(seeds),
                steps=parsing.literal(steps),
                episodes=parsing.literal(episodes),
                stable=parsing.literal(stable),
                checkpoints=checkpoints,
                keep=keep,
                workers=workers,
                executor=executor,
                store=store,
            )
        if not json:
            print(study.report(by))
        if not study.complete:
            _end_interrupted(store, [path for path in (out, curves, plot) if path])
        saver.save(study.save, out)
        saver.save(functools.partial(study.save, what="curves"), curves)
        saver.save(
            lambda path: figures.save_figure(study.plot(ax=figures.blank_axes()), path), plot
        )
        leader = study.best(by, executor=executor) if best and study.has_a_choice(by) else None
    if json:
        output.show_json({"gamma": loaded.gamma} | _facts(study, leader))
    elif leader:
        print(f"\n{leader}")
    saver.finish()


def _check_outputs(tables: list[Path], plot: Path | None) -> None:
    from qlearn.files.figures import check_figure_path
    from qlearn.files.outputs import check_table_path

    if plot:
        check_figure_path(plot)
    if len({path.resolve() for path in tables}) < len(tables):
        raise QlearnError("--out and --curves name the same file.")
    for path in tables:
        check_table_path(path, "a study's table")


def _agents_and_grid(
    problem: Any,
    methods: list[str] | None,
    given: dict[str, list[str] | None],
    target: str | None,
    explore: str | None,
) -> tuple[list[Any], dict[str, list[Any]]]:
    """A setting with one value is the agents' own, so that it stays out of their names."""
    from qlearn.studies.entrants import entrants_of

    lists = {
        name: [_value(problem, name, x) for x in _split(",".join(texts))]
        for name, texts in given.items()
        if texts
    }
    names = ",".join(methods or ["q-learning"] * (target is None)).split(",")
    plain = [
        parsing.agent_from(x.strip(), explore=parsing.from_script(explore)) for x in names if x
    ]
    if target is not None:
        plain.append(
            ql.Agent(target=parsing.from_script(target), explore=parsing.from_script(explore))
        )
    fixed = entrants_of(plain, {name: x for name, x in lists.items() if len(x) == 1})
    return [entrant.agent for entrant in fixed], {name: x for name, x in lists.items() if x[1:]}


def _split(text: str) -> list[str]:
    """At the commas that lie outside all brackets."""
    depths = itertools.accumulate((mark in "([{") - (mark in ")]}") for mark in text)
    commas = [n for n, depth in enumerate(depths) if depth == 0 and text[n] == ","]
    return [text[a + 1 : b].strip() for a, b in itertools.pairwise([-1, *commas, len(text)])]


def _value(problem: Any, name: str, text: str) -> Any:
    if name == "initial":
        return parsing.initial_from(text, problem, None)
    return {"features": parsing.features_from, "symmetry": parsing.from_script}.get(
        name, parsing.setting
    )(text)


@contextlib.contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client, comm
    except ImportError:
        raise QlearnError("--cluster needs Dask. Install qlearn[dask].") from None
    try:
        comm.get_address_host(address)  # a client that meets a malformed one hangs as it closes
        client = Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise QlearnError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def _end_interrupted(store: Path | None, unwritten: list[Path]) -> None:
    """Part of a study must not take the place of a whole one's files."""
    if unwritten:
        print(f"qlearn: not written: {', '.join(map(str, unwritten))}", file=sys.stderr)
    advice = "the same command finishes the rest" if store else "--store keeps finished runs"
    print(f"qlearn: interrupted; {advice}", file=sys.stderr)
    raise typer.Exit(INTERRUPTED)


def _facts(study: Any, leader: Any) -> dict[str, Any]:
    names = "names seeds steps episodes stopped mean_return final_return reward_per_step values"
    facts = output.attributes(
        study,
        names
        + " returns lengths" * study.has_episodes
        + " payoffs cycle_lengths" * hasattr(study, "payoffs"),
    )
    chosen = leader and output.attributes(leader, "name by score interval runs selection_score")
    return facts | {"best": chosen}


def reproduce(
    name: Annotated[str | None, Argument(help="The experiment. Left out: list them.")] = None,
    runs: Annotated[
        str | None, opt.count_option("How many runs or games. Default: as published.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The figure: .png, .svg or .pdf. Default: NAME.png.")
    ] = None,
    json: opt.Json = False,
) -> None:
    """Repeat a published experiment, draw it, and print our figures beside the reference."""
    from qlearn import reproduce as experiments

    if name is None:
        if json:
            output.show_json({"experiments": experiments.EXPERIMENTS})
        else:
            print("\n".join(f"{x:20}{about}" for x, about in experiments.EXPERIMENTS.items()))
        return
    from qlearn.files import figures
    from qlearn.reproduce.findings import report

    experiment = experiments.experiment(name, parsing.literal(runs))
    out = out or unused_path(name, ".png")
    saver, ax = Saver(out, check=figures.check_figure_path), figures.blank_axes()
    with experiments.whole_runs_only():
        findings = experiment(ax)
    saved = saver.save(functools.partial(figures.save_figure, ax), out)
    if json:
        rows = [dataclasses.asdict(x) | {"agrees": x.agrees} for x in findings]
        output.show_json(
            {"name": name, "figure": saved and str(saved), "findings": rows}
            | {x.key: x.ours for x in findings if x.key}
        )
    else:
        drawn = f"\n\nDrawn in {saved}" if saved else ""
        print(report(experiments.EXPERIMENTS[name], findings) + drawn)
    saver.finish()
