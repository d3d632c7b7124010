"""The result of `fit`, and what it says about the strength of the evidence."""

import enum
import functools
import unicodedata

import numpy as np

from qlearn.engine.arrays import Floats, Ints
from qlearn.files.atomic import PathLike
from qlearn.offline.assessment import Assessment
from qlearn.offline.logs import Log
from qlearn.offline.needs import Need, most_needed
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import UNKNOWN, ValueTable
from qlearn.views import text

_SHOWN_STATES = 15
ASSUMPTION = (
    "the state holds all that drove the logged decisions. If those who decided knew more than the "
    "log shows, these figures can be wrong by any amount"
)


def describe_log(name: str, rows: int, episodes: int | None, gamma: float) -> str:
    size = text.count(rows, "row") + (f", {text.count(episodes, 'episode')}" if episodes else "")
    return f"Fit to {name} ({size}, gamma {gamma:.12g})"


def describe_start(episodes: int | None) -> str:
    if episodes:
        return "from the log's own starts"
    return "averaged over the rows' states, as they form no episodes"


class Basis(enum.Enum):
    HELD_OUT = "chosen on half of the log, and estimated on the other half"
    NO_CHOICE = "the log shows one action in each state, so the policy is the log's own"
    TOO_FEW = (
        "too few rows to hold any out, so the value shown is only that of the logged behaviour"
    )


class Fit:
    """`value` and `interval` (95%) are the policy's; `gain` is `value` less `logged_value`."""

    def __init__(self, log: Log, choices: Ints, assessment: Assessment, basis: Basis) -> None:
        self._name, self._states, self._actions = log.name, log.states, log.actions
        self._assessment, self._basis, self._choices = assessment, basis, choices
        self.gamma, self.rows = assessment.own.gamma, len(log)
        self.episodes = log.episodes
        self.value, self.interval = assessment.value, assessment.interval
        self.logged_value = assessment.logged_value
        self.gain, self.gain_interval = self.value - self.logged_value, assessment.gain_interval
        self._counts = assessment.logged.evidence.rows.astype(np.int64)
        names = tuple(column.name for column in log.coding.columns)
        table = ValueTable(
            log.states,
            log.actions,
            self._action_values()[:-1],
            choices[:-1],
            self._counts[:-1],
            state_columns=names,
            coding=log.coding,
        )
        self.policy = Policy(table)

    def _action_values(self) -> Floats:
        """From the held-out rows, or from all rows for a pair that has none there."""
        own, whole = self._assessment.own, self._assessment.logged.evidence
        values = self._assessment.logged.values if own.missing.all() else own.values
        held_out, everything = (
            x.means(x.targets(self.gamma, values)) for x in (own.evidence, whole)
        )
        return np.where(
            own.evidence.rows > 0, held_out, np.where(whole.rows > 0, everything, -np.inf)
        )

    def save(self, path: PathLike) -> None:
        self.policy.save(path)

    @functools.cached_property
    def needs(self) -> list[Need]:
        """Where more rows would help most."""
        return most_needed(self._assessment, self._choices, self._states, self._actions)

    def _recommendations(self) -> str:
        counts, table = self._counts, self.policy.table
        known = np.flatnonzero(self._choices != UNKNOWN)
        shown = np.sort(
            known[np.argsort(-counts[known].sum(axis=1), kind="stable")[:_SHOWN_STATES]]
        )
        several = len(names := table.column_names()) > 1
        lines: list[tuple[object, ...]] = [
            (*names, "action", "its rows", "all rows", "usual action")
        ]
        for state in shown:
            choice, usual, label = self._choices[state], counts[state].argmax(), self._states[state]
            same = counts[state, choice] == counts[state, usual]
            figures = f"{counts[state, choice]:,}", f"{counts[state].sum():,}"
            lines.append(
                (
                    *(label if several else [label]),
                    self._actions[choice],
                    *figures,
                    "same" if same else self._actions[usual],
                )
            )
        more = (
            f"\n… and {len(known) - len(shown):,} rarer states" if len(known) > len(shown) else ""
        )
        return text.table(lines) + more

    def _gaps(self) -> list[tuple[str, str]]:
        own, facts = self._assessment.own, []
        entered = np.unique(self._assessment.logged.evidence.counts.successors)
        entered = entered[entered < len(self._states)]
        if unleft := int(np.count_nonzero(self._choices[entered] == UNKNOWN)):
            facts.append(
                (
                    "Unknown",
                    f"{text.count(unleft, 'state')} never left in the log: the policy has no "
                    "action there",
                )
            )
        if self._basis != Basis.TOO_FEW and own.unmeasured > 1e-4:
            facts.append(
                (
                    "Unmeasured",
                    f"{text.percent(own.unmeasured)} of episodes reach a step that the estimate "
                    "has no rows for; the intervals allow for it",
                )
            )
        return facts

    def _near_twins(self) -> list[tuple[str, str]]:
        """Labels stay as typed, so a slip of the hand splits one state or action in two."""
        parts = (
            zip(*self._states, strict=True)
            if isinstance(self._states[0], tuple)
            else [self._states]
        )
        for labels in (*parts, self._actions):
            seen: dict[str, str] = {}
            for label in dict.fromkeys(x for x in labels if isinstance(x, str)):
                core = unicodedata.normalize("NFKC", label).casefold().strip(".,;:! ")
                if seen.setdefault(" ".join(core.split()), label) != label:
                    twin = seen[" ".join(core.split())]
                    return [("Check", f"{twin!r} and {label!r} look alike, and are counted apart")]
        return []

    def __repr__(self) -> str:
        counts, known = self._counts, np.flatnonzero(self._choices != UNKNOWN)
        changed = int(
            np.count_nonzero(counts[known, self._choices[known]] < counts[known].max(axis=1))
        )
        low, high = self.gain_interval
        verdict = (
            "better than the log"
            if low > 0
            else "worse than the log"
            if high < 0
            else "no clear difference"
        )
        start = describe_start(self.episodes)
        needs = [
            f"state {n.state!r}, which was never left"
            if n.action is None
            else f"{n.action!r} in {n.state!r} ({text.count(n.rows, 'row')})"
            for n in self.needs
        ]
        facts = [
            ("Value", f"{text.figure(self.value)} ({text.interval(self.interval)}), {start}"),
            ("Logged", text.figure(self.logged_value)),
            (
                "Gain",
                f"{text.figure(self.gain, 4)} ({text.interval(self.gain_interval)}): {verdict}",
            ),
            ("Basis", self._basis.value),
            (
                "Departs",
                f"from the usual action in {changed:,} of {text.count(len(known), 'state')}",
            ),
            *self._gaps(),
            *self._near_twins(),
            (
                "More data",
                "would help most on " + "; ".join(needs)
                if needs
                else "is not called for by any close contest among the actions logged",
            ),
            ("Assumes", ASSUMPTION),
        ]
        title = describe_log(self._name, self.rows, self.episodes, self.gamma)
        return text.report(title, facts, self._recommendations())
