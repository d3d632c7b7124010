"""The table of verbs. They import the library when they run, so that `--help` stays quick."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import typer

from qlearn.cli import (
    acting,
    explaining,
    fitting,
    listing,
    planning,
    policy_commands,
    studying,
    training,
)


def _flattened(verb: Callable[..., None]) -> Callable[..., None]:
    """The verb as Typer needs it, with the fields of each data class in that parameter's place."""
    own = inspect.signature(verb).parameters
    groups: dict[str, Any] = {
        name: x.annotation for name, x in own.items() if dataclasses.is_dataclass(x.annotation)
    }
    parts = {name: inspect.signature(x).parameters for name, x in groups.items()}

    def command(**given: Any) -> None:
        built = {
            name: kind(**{x: given.pop(x) for x in parts[name]}) for name, kind in groups.items()
        }
        verb(**built, **given)

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (parts[name].values() if name in parts else [own[name]])
    ]
    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__name__, command.__doc__ = verb.__name__, verb.__doc__
    return command


app = typer.Typer(
    help="Tabular and linear reinforcement learning and exact solvers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _verb in (
    training.train,
    planning.solve,
    planning.evaluate,
    fitting.fit,
    policy_commands.search,
    policy_commands.record,
    policy_commands.play,
    studying.sweep,
    studying.reproduce,
    explaining.explain,
):
    app.command()(_flattened(_verb))
app.command(context_settings={"ignore_unknown_options": True})(acting.act)  # a state may be −3
app.command("list")(listing.list_problems)
