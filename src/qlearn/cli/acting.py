"""Answers to `qlearn act`: for one state, or for a file of cases."""

import os
from pathlib import Path

from qlearn.cli import output
from qlearn.errors import QlearnError
from qlearn.policies.policy import RAISE, Policy
from qlearn.views import text

_TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"


def names_a_file(policy: Policy, words: list[str]) -> bool:
    """A state that the policy knows wins over a file of that name."""
    if len(words) > 1 or policy.backing.knows(policy.backing.parse(words)):
        return False
    return os.path.isfile(words[0]) or Path(words[0]).suffix.lower() in _TABLE_SUFFIXES  # noqa: PTH113


class Request:
    def __init__(
        self, policy: Policy, default: str | None, steps_left: int | None, json: bool
    ) -> None:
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
            output.show(text.label(action))

    def answer_cases(self, path: Path, decimal: str | None, out: Path | None) -> None:
        from qlearn.policies.cases import Cases  # Polars is slow to import

        if out is not None and out.suffix.lower() != ".csv":
            raise QlearnError(f"Cases are written as CSV, so --out must end in .csv, unlike {out}.")
        cases = Cases(self.policy, path, decimal)
        actions = cases.actions(self._default, self._steps_left)
        if self._json:
            output.show_json({"actions": actions})
        if out is not None or not self._json:
            cases.write(actions, out)
