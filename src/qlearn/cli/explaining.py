"""The `explain` verb."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import qlearn as ql
from qlearn.cli import options as opt
from qlearn.cli import output
from qlearn.errors import QlearnError

_DEFAULT_OUT = Path("explain.html")


def register(app: Typer) -> None:
    if all(command.callback is not explain for command in app.registered_commands):
        app.command()(explain)


def explain(
    problem: opt.Source,
    agent: Annotated[
        list[str] | None,
        Option(help="q-learning, sarsa or expected-sarsa. Repeat it to compare agents."),
    ] = None,
    alpha: Annotated[str | None, opt.schedule_option("The step size.")] = None,
    epsilon: Annotated[str | None, opt.schedule_option("The chance of a random action.")] = None,
    temperature: Annotated[str | None, opt.schedule_option("Explore by softmax instead.")] = None,
    initial: Annotated[float | None, Option(help="The starting value.")] = None,
    double: Annotated[bool, Option("--double", help="Keep two estimates.")] = False,
    replay: Annotated[str | None, Option(help="Replayed updates a step: 8 or 'Dyna(8)'.")] = None,
    trace: Annotated[float | None, Option(help="λ, for eligibility traces.")] = None,
    accumulate: Annotated[bool, Option("--accumulate", help="Accumulating traces.")] = False,
    features: opt.Features = None,
    afterstates: opt.Afterstates = False,
    symmetry: Annotated[str | None, Option(help="FILE.py:FUNCTION, as for train.")] = None,
    episodes: Annotated[str | None, opt.count_option("How many to run. Default: 100.")] = None,
    steps: Annotated[str | None, opt.count_option("Stop after this many steps.")] = None,
    sweeps: Annotated[
        int | None, Option(help="Show Q-value iteration, for so many sweeps.")
    ] = None,
    seed: opt.Seed = 0,
    gamma: opt.Gamma = None,
    max_steps: opt.MaxSteps = None,
    masks: opt.Masks = True,
    model: opt.UseModel = True,
    settings: opt.Settings = None,
    max_updates: Annotated[int | None, Option(help="Thin a run of more updates than this.")] = None,
    language: Annotated[str | None, Option(help="en or es. Default: the reader's.")] = None,
    out: Annotated[Path | None, Option(help=f"The page to write. Default: {_DEFAULT_OUT}.")] = None,
    live: Annotated[
        bool, Option("--live", help="Serve the page on this machine, with its settings editable.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, help="For --live. Default: any free one.")] = 0,
    json: opt.Json = False,
) -> None:
    """Write a web page that steps through a run, one update at a time."""
    from qlearn.explaining.page import check_page_path

    if live and (out or json or sweeps or max_updates):
        raise QlearnError(
            "--live serves agents' runs: leave out --out, --json, --sweeps and --max-updates."
        )
    if live and (symmetry or ".py" in (features or "")):
        raise QlearnError(
            "--live shows each run's Python, so its agents cannot use your functions."
        )
    out = out or _DEFAULT_OUT
    if not live:
        check_page_path(out)
    keywords = {
        "alpha": opt.setting(alpha),
        "epsilon": opt.setting(epsilon),
        "temperature": opt.setting(temperature),
        "initial": initial,
        "double": double,
        "replay": opt.setting(replay),
        "trace": trace,
        "accumulate": accumulate,
        "features": opt.features_from(features),
        "afterstates": afterstates,
        "symmetry": opt.from_script(symmetry),
    }
    methods: list[str | None] = [*agent] if agent else [None]
    agents = [x for method in methods if (x := opt.agent_from(method, **keywords)) is not None]
    loading = problem, gamma, max_steps, masks, model, settings
    loaded = opt.problem_from(*loading)
    budget = {"episodes": opt.literal(episodes), "steps": opt.literal(steps), "seed": seed}
    if live:
        options = {name: opt.literal(x) for name, x in opt.pairs("--option", settings).items()}
        options |= {name: False for name, on in (("masks", masks), ("model", model)) if not on}
        _serve(problem, options, loaded, agents, budget, language, port)
        return
    room = {} if max_updates is None else {"max_updates": max_updates}
    page = ql.explain(loaded, *agents, sweeps=sweeps, language=language, **budget, **room)
    output.save(page, out, quietly=json)
    if json:
        output.show_json({"out": str(out), "record": page.record})
    else:
        output.show(page)


def _serve(
    source: str,
    options: dict[str, Any],
    problem: Any,
    agents: list[Any],
    budget: dict[str, Any],
    language: str | None,
    port: int,
) -> None:
    try:
        from qlearn.explaining.live import server
        from qlearn.explaining.live.workbench import Workbench
    except ModuleNotFoundError as error:
        raise QlearnError(
            f"--live needs {error.name}: install qlearn's extra, as in pip install '.[live]'."
        ) from None
    options = {name.replace("-", "_"): value for name, value in options.items()}
    workbench = Workbench(source, options, problem, agents, **budget)
    app = server.create_app(workbench, language)
    server.serve(app, port, lambda url: print(f"Open {url}  (Ctrl-C stops it)", flush=True))
