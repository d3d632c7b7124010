"""The `explain` verb."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import qlearn as ql
from qlearn.cli import options as opt
from qlearn.cli import output, parsing
from qlearn.cli.saving import Saver
from qlearn.errors import QlearnError

_DEFAULT_OUT = Path("explain.html")


def explain(
    problem: opt.ProblemOptions,
    learning: opt.AgentOptions,
    agent: Annotated[
        list[str] | None,
        Option(help="q-learning, sarsa or expected-sarsa. Repeat it to compare agents."),
    ] = None,
    initial: Annotated[float | None, Option(help="The starting value.")] = None,
    episodes: Annotated[str | None, opt.count_option("How many to run. Default: 100.")] = None,
    steps: Annotated[str | None, opt.count_option("Stop after this many steps.")] = None,
    sweeps: Annotated[
        int | None, Option(help="Show Q-value iteration, for so many sweeps.")
    ] = None,
    seed: opt.Seed = 0,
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
    if live and (learning.symmetry or ".py" in (learning.features or "")):
        raise QlearnError(
            "--live shows each run's Python, so its agents cannot use your functions."
        )
    keywords = learning.keywords() | {"initial": initial}
    methods: list[str | None] = [*agent] if agent else [None]
    agents = [x for method in methods if (x := parsing.agent_from(method, **keywords)) is not None]
    loaded = problem.load()
    budget = {"episodes": parsing.literal(episodes), "steps": parsing.literal(steps), "seed": seed}
    if live:
        _serve(problem, loaded, agents, budget, language, port)
        return
    out = out or _DEFAULT_OUT
    saver = Saver(out, check=check_page_path)
    room = {} if max_updates is None else {"max_updates": max_updates}
    page = ql.explain(loaded, *agents, sweeps=sweeps, language=language, **budget, **room)
    saved = saver.save_result(page, out, quietly=json)
    if json:
        output.show_json({"out": saved and str(saved), "record": page.record})
    else:
        print(page)
    saver.finish()


def _serve(
    given: opt.ProblemOptions,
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
    workbench = Workbench(given.source, given.options(), problem, agents, **budget)
    app = server.create_app(workbench, language)
    server.serve(app, port, lambda url: print(f"Open {url}  (Ctrl-C stops it)", flush=True))
