"""Options that several verbs share. A data class stands for all of its fields."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import qlearn as ql
from qlearn.cli import inputs, parsing
from qlearn.errors import QlearnError

SavedPolicy = Annotated[Path, Argument(metavar="POLICY", help="A saved policy or run (.npz).")]
Settings = Annotated[
    list[str] | None,
    Option("--option", "-o", metavar="NAME=VALUE", help="For the problem, such as is_rainy=true."),
]
Seed = Annotated[int, Option(help="Fixes every random choice.")]
Out = Annotated[
    Path | None, Option(help="Save the result: .npz, or a plain table as .csv or .json.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of the report.")]
Horizon = Annotated[int | None, Option(help="Count only this many steps.")]
Exploring = Annotated[float, Option(help="The chance of a random action at each step.")]
Method = Annotated[str | None, Option(help="q-learning, sarsa or expected-sarsa.")]
Features = Annotated[
    str | None, Option(help="Linear values: 'Tiles(8, 8)', 'Fourier(3) + Bins(5)' or FILE.py:NAME.")
]
SavedFeatures = Annotated[
    str | None,
    Option("--features", help="FILE.py:NAME, for a policy that was saved with your own."),
]
Afterstates = Annotated[bool, Option("--afterstates", help="Value afterstates, not actions.")]
Target = Annotated[str | None, Option(help="FILE.py:FUNCTION, a target of your own.")]
Explore = Annotated[str | None, Option(help="FILE.py:FUNCTION, exploration of your own.")]
Stable = Annotated[
    str | None,
    Option(metavar="COUNT", help="In a game: stop when the policies have stood this long."),
]
Decimal = Annotated[str | None, Option(help="'.' or ',', where a file's numbers leave it open.")]


def count_option(description: str) -> Any:
    return Option(metavar="COUNT", help=description)


def schedule_option(description: str) -> Any:
    examples = "A number, 'Decay(1, 0.1, steps=1e5)' or 'PerVisit(0.7)'."
    return Option(metavar="SCHEDULE", help=f"{description} {examples}")


@dataclass(frozen=True)
class ProblemOptions:
    source: Annotated[
        str,
        Argument(
            metavar="PROBLEM",
            help="A built-in name, a Gymnasium id, a map, a model table or FILE.py:NAME.",
        ),
    ]
    gamma: Annotated[
        float | None, Option(help="The discount. Default: the problem's own, or 0.99.")
    ] = None
    max_steps: Annotated[int | None, Option(help="Cut episodes off after this many steps.")] = None
    masks: Annotated[bool, Option(help="Honour Gymnasium's action masks.")] = True
    model: Annotated[
        bool, Option(help="Use a Gymnasium environment's P table instead of step().")
    ] = True
    settings: Settings = None

    def options(self) -> dict[str, Any]:
        """The keywords of `load` that were given, other than the discount and the time limit."""
        given = parsing.keywords("--option", self.settings)
        options = {name.replace("-", "_"): value for name, value in given.items()}
        inputs.note(*options.values())
        if "source" in options:
            raise QlearnError("source is the problem itself, and cannot be one of its options.")
        return options | {name: False for name in ("masks", "model") if not getattr(self, name)}

    def load(self) -> Any:
        general: dict[str, Any] = {"gamma": self.gamma, "max_steps": self.max_steps}
        return ql.load(self.source, **general | self.options())


@dataclass(frozen=True)
class AgentOptions:
    alpha: Annotated[str | None, schedule_option("The step size.")] = None
    epsilon: Annotated[str | None, schedule_option("The chance of a random action.")] = None
    temperature: Annotated[str | None, schedule_option("Explore by softmax instead.")] = None
    double: Annotated[bool, Option("--double", help="Keep two estimates.")] = False
    replay: Annotated[
        str | None, Option(help="Replayed updates a step: 8, 'Dyna(8)', 'PrioritisedSweeping(8)'.")
    ] = None
    trace: Annotated[float | None, Option(help="λ, for eligibility traces.")] = None
    accumulate: Annotated[
        bool, Option("--accumulate", help="Accumulating traces, not replacing.")
    ] = False
    features: Features = None
    afterstates: Afterstates = False
    symmetry: Annotated[
        str | None,
        Option(help="FILE.py:FUNCTION, from a state and action to a pair that is alike."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        readers = dict.fromkeys(("alpha", "epsilon", "temperature", "replay"), parsing.setting)
        readers |= {"features": parsing.features_from, "symmetry": parsing.from_script}
        return vars(self) | {name: read(getattr(self, name)) for name, read in readers.items()}
