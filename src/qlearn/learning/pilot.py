"""Stops a tabular run that has no budget, from the agent's own experience alone.

It works in rounds of growing length, and stops when no new pairs turn up and a judge is calm, as it
nearly was a round ago. Unless the user named the agent, it also steers: within a round the scout
and the agent's own policy take turns, and long episodes are restarted.
"""

import math
from dataclasses import dataclass

import numpy as np

from qlearn.learning.averaging_judge import AveragingJudge
from qlearn.learning.patience import Patience
from qlearn.learning.settling import Round, Verdict
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.problems.samplers import Sampler

_TURNS = 16
_MOST_EPISODES, _MOST_OUTCOMES = 30_000_000, 20_000_000
_SHORTEST_EPISODE_LIMIT = 1000


CHEAP_STEPS = Patience(
    first_turn=50_000, fewest_steps=1_500_000, most_steps=150_000_000, growth=1.5
)
COSTLY_STEPS = Patience(first_turn=48, fewest_steps=2_000, most_steps=1_000_000, growth=1.3)
_CONFIRMING_STEPS, _FEWEST_RANDOM_STEPS = 10_000, 100_000
"""Resampling cannot show an outcome that was never seen, so costly steps go on for this many after
the judge is calm, and to this many in all if anything is random."""


@dataclass
class Logbook:
    """All that the pilot remembers beside its arrays."""

    costly: bool
    named: bool
    turn: int = 0
    turn_length: int = 0
    turn_ends: int = 0
    round_began: int = 0
    terminations: int = 0
    pairs_tried: int = 0
    was_nearly_calm: bool = False
    verdict: tuple[int | None, float, bool] | None = None
    finished: bool = False
    calm_from: int = 0


class Pilot:
    def __init__(
        self, workspace: Workspace, sampler: Sampler, max_steps: int | None, log: Logbook
    ) -> None:
        # Imported here: the solver needs SciPy, which a run with a budget does not.
        from qlearn.learning.model_judge import ModelJudge

        self._workspace, self._max_steps, self.log = workspace, max_steps or NEVER, log
        self._patience = COSTLY_STEPS if log.costly else CHEAP_STEPS
        agent, self._sampler = workspace.agent, sampler
        self.solves = agent.needs_own_stopping
        self.judge = ModelJudge(workspace) if self.solves else AveragingJudge(workspace, log.named)
        # Replayed updates take time too, unless a real step dwarfs them.
        self._work_per_step = 1 if log.costly or agent.memory is None else 1 + agent.memory.updates
        if log.turn_length == 0:
            log.turn_length = max(
                self._patience.first_turn // self._work_per_step, COSTLY_STEPS.first_turn
            )
            self._begin_turn()

    @property
    def verdict(self) -> Verdict | None:
        return None if self.log.verdict is None else Verdict(*self.log.verdict)

    def _begin_turn(self) -> None:
        workspace, log = self._workspace, self.log
        log.turn_ends = workspace.steps + log.turn_length
        if log.named:
            return
        longest = max(log.turn_length, _SHORTEST_EPISODE_LIMIT)
        workspace.arrays["scouting"]["leading"] = log.turn % 2 == 0
        # An episode that never ends would leave the start behind, and the value is judged there.
        if log.turn % 2 == 1 and workspace.gamma < 1:
            longest = min(longest, int(10 / (1 - workspace.gamma)))
        workspace.position["max_steps"] = min(self._max_steps, longest)

    def examine(self) -> None:
        """The slow part of ending a turn, which Ctrl-C may cut short."""
        if self.log.turn == _TURNS - 1:
            self.judge.examine(self._is_spent())

    def end_turn(self) -> None:
        log = self.log
        self.judge.note_turn(log.turn)
        log.turn = (log.turn + 1) % _TURNS
        if log.turn == 0:
            self._end_round()
        self._begin_turn()

    def _is_spent(self) -> bool:
        workspace = self._workspace
        outcomes = (
            workspace.arrays["model_size"]["outcomes"][0] if "model_size" in workspace.arrays else 0
        )
        shares = (
            workspace.steps * self._work_per_step / self._patience.most_steps,
            workspace.episodes / _MOST_EPISODES,
            outcomes / _MOST_OUTCOMES,
        )
        return bool(self._patience.growth * max(shares) > 1)

    def _end_round(self) -> None:
        workspace, log, spent = self._workspace, self.log, self._is_spent()
        steps, terminations = workspace.steps, int(workspace.position["terminations"])
        opinion = self.judge.assess(Round(log.round_began, terminations - log.terminations))
        pairs = int(np.count_nonzero(workspace.visits()))
        explored = pairs <= 1.001 * log.pairs_tried
        calm = explored and opinion is not None and opinion.calm
        long_enough = steps * self._work_per_step >= self._patience.fewest_steps
        steady = calm and log.was_nearly_calm and long_enough
        unconfirmed = self._steps_to_confirm() if steady else 0
        settled = (steady and unconfirmed <= 0) or (calm and spent)
        log.was_nearly_calm = opinion is not None and opinion.nearly_calm
        log.finished = settled or spent
        log.verdict = None if opinion is None else (opinion.since, opinion.share, settled)
        log.round_began, log.terminations, log.pairs_tried = steps, terminations, pairs
        log.turn_length = max(log.turn_length, int((self._patience.growth - 1) * steps / _TURNS))
        if unconfirmed > 0:
            log.turn_length = max(math.ceil(unconfirmed / _TURNS), self._patience.first_turn)

    def _steps_to_confirm(self) -> int:
        workspace, log = self._workspace, self.log
        if not log.costly:
            return 0
        log.calm_from = log.calm_from or workspace.steps
        if "confirming" in workspace.arrays:
            workspace.arrays["confirming"][0] = True
        random = self._sampler.steps_draw() or (
            self.solves and workspace.arrays["model_size"]["noisy"][0]
        )
        needed = max(log.calm_from + _CONFIRMING_STEPS, _FEWEST_RANDOM_STEPS if random else 0)
        return needed - workspace.steps
