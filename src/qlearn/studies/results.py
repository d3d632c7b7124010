"""A study's arrays, filled in as pieces arrive in any order."""

import numpy as np

from qlearn import checks
from qlearn.engine.arrays import Floats
from qlearn.engine.ledger import SUMMARY
from qlearn.planning.moments import merged, moments_of
from qlearn.studies.plan import CURVES, Figures, Plan

CURVE_NAMES = "returns", "lengths"


class Results:
    """`arrays` are agents × seeds. Without curves, their moments are merged in the order of the
    seeds, so that the rounding does not depend on which worker was quicker."""

    def __init__(self, plan: Plan, agents: int, seeds: int) -> None:
        widths = {"values": plan.value_count}
        if plan.keep == CURVES:
            widths |= dict.fromkeys(CURVE_NAMES, plan.points)
        checks.fits_in_memory(
            f"The {plan.keep} of {agents * seeds:,} runs",
            agents * seeds * (SUMMARY.itemsize + 8 * sum(widths.values())),
        )
        self.arrays: Figures = {
            name: np.full((agents, seeds, width), np.nan) for name, width in widths.items()
        }
        self.arrays["summaries"] = np.zeros((agents, seeds), SUMMARY)
        for name in (name for name, (kind, *_) in SUMMARY.fields.items() if kind.kind == "f"):  # type: ignore[union-attr]
            self.arrays["summaries"][name] = np.nan
        self._moments = np.zeros((agents, len(CURVE_NAMES), 3, plan.points * (plan.keep != CURVES)))
        self._merged_seeds = [0] * agents
        self._waiting: dict[tuple[int, int], tuple[int, Floats]] = {}

    def add(self, row: int, first: int, figures: Figures) -> None:
        runs = len(figures["summaries"])
        for name, array in self.arrays.items():
            array[row, first : first + runs] = figures[name]
        if "moments" in figures:
            self._waiting[row, first] = runs, figures["moments"]
            while (row, self._merged_seeds[row]) in self._waiting:
                self._merge(row, self._merged_seeds[row])

    def _merge(self, row: int, first: int) -> None:
        runs, moments = self._waiting.pop((row, first))
        self._moments[row] = list(map(merged, self._moments[row], moments))
        self._merged_seeds[row] = first + runs

    def moments(self, row: int, curve: str) -> Floats:
        if curve in self.arrays:
            return moments_of(self.arrays[curve][row])
        for place in sorted(self._waiting):  # an interrupted study has gaps
            self._merge(*place)
        found: Floats = self._moments[row, CURVE_NAMES.index(curve)]
        return found
