"""The `act` verb: for one state, or for a file of cases."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import qlearn as ql
from qlearn.cli import inputs, output, parsing
from qlearn.cli import options as opt
from qlearn.cli.saving import Saver
from qlearn.errors import QlearnError
from qlearn.files.atomic import check_destination
from qlearn.views import text

if TYPE_CHECKING:
    from qlearn.policies.policy import Policy

_TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"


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
    loaded = None if problem is None else opt.ProblemOptions(problem, settings=settings).load()
    saved = ql.Policy.load(policy, problem=loaded, features=parsing.features_from(features))
    request = _Request(saved, default, steps_left, json)
    if _names_a_file(request.policy, state):
        request.answer_cases(Path(state[0]), decimal, out)
    elif out is not None:
        raise QlearnError("--out is for a file of cases.")
    else:
        request.answer_state(state)


def _names_a_file(policy: "Policy", words: list[str]) -> bool:
    """A state that the policy knows wins over a file of that name."""
    if len(words) > 1 or policy.backing.knows(policy.backing.parse(words)):
        return False
    return os.path.isfile(words[0]) or Path(words[0]).suffix.lower() in _TABLE_SUFFIXES  # noqa: PTH113


class _Request:
    def __init__(
        self, policy: "Policy", default: str | None, steps_left: int | None, json: bool
    ) -> None:
        from qlearn.policies.policy import RAISE

        self.policy, self._steps_left, self._json = policy, steps_left, json
        self._default = RAISE if default is None else policy.actions.parse(default)

    def answer_state(self, words: list[str]) -> None:
        policy, state = self.policy, self.policy.backing.parse(words)
        action = policy.act(state, default=self._default, steps_left=self._steps_left)
        if self._json:
            values = policy.values(state) if policy.backing.knows(state) else {}
            by_name = {str(name): value for name, value in values.items()}
            output.show_json({"state": state, "action": action, "values": by_name})
        else:
            print(text.label(action))

    def answer_cases(self, path: Path, decimal: str | None, out: Path | None) -> None:
        from qlearn.policies.cases import Cases  # Polars is slow to import

        inputs.note(path)
        saver = Saver(out, check=_check_cases_path)
        cases = Cases(self.policy, path, decimal)
        actions = cases.actions(self._default, self._steps_left)
        saver.save(lambda path: cases.write(actions, path), out)
        if self._json:
            output.show_json({"actions": actions})
        elif out is None:
            cases.write(actions, None)
        saver.finish()


def _check_cases_path(out: Path) -> None:
    if out.suffix.lower() != ".csv":
        raise QlearnError(f"Cases are written as CSV, so --out must end in .csv, unlike {out}.")
    check_destination(out)
