"""Drives the engine in short bursts, so that Python can look in: to stop, grow, steer or report."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

from qlearn.engine.episodes import Life, live, live_compiled
from qlearn.engine.remote import Remote
from qlearn.learning.growth import GrowthWatch
from qlearn.learning.pilot import Pilot
from qlearn.learning.selector import Selector
from qlearn.learning.workspace import NEVER, Workspace
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem
from qlearn.problems.samplers import Sampler
from qlearn.views.progress import ProgressBar

BUDGET, SETTLED, LIMIT, ENDLESS, INTERRUPTED = (
    "budget",
    "settled",
    "limit",
    "endless",
    "interrupted",
)

LONGEST_COMPILED_EPISODE, LONGEST_PYTHON_EPISODE = 100_000_000, 1_000_000
"""With a budget in episodes alone, one that lasts this long stops the run."""

_BURST_SECONDS = 0.05


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block is done, so that it never leaves the books half kept."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    caught = []
    signal.signal(signal.SIGINT, lambda *_: caught.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if caught:
        raise KeyboardInterrupt


def next_burst(burst: int, steps: int, seconds: float) -> int:
    """How many steps to take at once, when the latest `steps` took so long."""
    if seconds > 2 * _BURST_SECONDS:
        return max(1, burst // 4)
    return 2 * burst if steps == burst and seconds < _BURST_SECONDS / 2 else burst


class Trainer:
    """How the steps are cut into bursts depends on the clock, and has no effect on the result."""

    def __init__(
        self,
        problem: Problem,
        sampler: Sampler,
        workspace: Workspace,
        milestones: GrowthWatch,
        pilot: Pilot | Selector | None,
    ) -> None:
        self.problem, self.sampler, self.workspace = problem, sampler, workspace
        self.milestones, self.pilot = milestones, pilot
        self._remote: tuple[Life, Remote] | None = None
        self._burst = 1

    def run(
        self,
        steps: int | None,
        episodes: int | None,
        progress: bool,
        cancelled: threading.Event | None = None,
    ) -> str:
        """Returns why it stopped. `cancelled` stands in for Ctrl-C, which other threads miss."""
        workspace = self.workspace
        memory = workspace.agent.memory
        if self.sampler.compiled:
            self._burst = max(1, workspace.first_burst // (1 + (memory.updates if memory else 0)))
        try:
            with ProgressBar("Learning", progress) as bar:
                while (reason := self._reason_to_stop(steps, episodes)) is None:
                    if cancelled is not None and cancelled.is_set():
                        return INTERRUPTED
                    self._advance(steps or NEVER, episodes or NEVER)
                    share = max(
                        workspace.steps / (steps or NEVER), workspace.episodes / (episodes or NEVER)
                    )
                    bar.update(share if steps or episodes else None, f"{workspace.steps:,} steps")
        except KeyboardInterrupt:
            if not self.sampler.compiled:  # the world may have taken a step that the agent missed
                workspace.abandon_episode()
            return INTERRUPTED
        return reason

    def _longest_episode(self) -> int:
        return LONGEST_COMPILED_EPISODE if self.sampler.compiled else LONGEST_PYTHON_EPISODE

    def _reason_to_stop(self, steps: int | None, episodes: int | None) -> str | None:
        workspace = self.workspace
        if workspace.steps >= (steps or NEVER) or workspace.episodes >= (episodes or NEVER):
            return BUDGET
        if steps is None and episodes is None:
            assert self.pilot is not None
            if self.pilot.log.finished:
                return SETTLED if self.pilot.verdict and self.pilot.verdict.settled else LIMIT
        unlimited = steps is None and self.problem.max_steps is None
        endless = unlimited and workspace.position["length"] >= self._longest_episode()
        return ENDLESS if endless else None

    def _advance(self, last_step: int, last_episode: int) -> None:
        workspace, pilot, now = self.workspace, self.pilot, self.workspace.position
        self._keep_books()
        now["last_episode"] = min(last_episode, len(workspace.life.returns))
        due = min(last_step, self.milestones.next_step(), pilot.log.turn_ends if pilot else NEVER)
        steps = min(self._burst, due - workspace.steps)
        if last_step == NEVER and self.problem.max_steps is None:
            steps = min(steps, self._longest_episode() - int(now["length"]))
        if pilot is not None and pilot.log.finished and last_step == last_episode == NEVER:
            return

        began = time.perf_counter()
        with uninterrupted() if workspace.may_call_back else contextlib.nullcontext():
            self._live(steps)
        self._burst = next_burst(self._burst, steps, time.perf_counter() - began)
        if now["diverged"]:
            raise workspace.divergence()

    def _keep_books(self) -> None:
        workspace, pilot = self.workspace, self.pilot
        milestone = workspace.steps >= self.milestones.next_step()
        if milestone or workspace.needs_room():
            with uninterrupted():
                workspace.make_room()
                if milestone:
                    self.milestones.pass_one(isinstance(self.problem, MDP))
        if pilot is not None and workspace.steps >= pilot.log.turn_ends:
            pilot.examine()
            with uninterrupted():
                pilot.end_turn()

    def _live(self, steps: int) -> None:
        life, now = self.workspace.life, self.workspace.position
        where = int(now["state"]), int(now["action"])
        if self.sampler.compiled:
            intact = live_compiled(life, self.sampler.world, *where, steps)
            self.sampler.note_compiled(steps, intact)
            return
        if self._remote is None or self._remote[0] is not life:
            self._remote = life, Remote(life)
        live(self._remote[1], self.sampler.world, *where, steps)
