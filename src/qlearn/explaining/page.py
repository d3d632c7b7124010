"""`explain`, and the page that it returns."""

import functools
import html
from pathlib import Path

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.explaining import boards, document, thinning
from qlearn.explaining import sweeps as iteration
from qlearn.explaining.ledgers.base import require_small
from qlearn.explaining.tracks import Track, Trial
from qlearn.explaining.updates import Json
from qlearn.files.atomic import PathLike, check_destination, replacing
from qlearn.learning.agents import Agent, require_agent
from qlearn.learning.methods import QLearning
from qlearn.learning.training import require_an_answer
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem
from qlearn.usercode.restarts import restartable
from qlearn.views import text

DEFAULT_EPISODES, DEFAULT_STEPS, DEFAULT_UPDATES = 100, 100_000, 28_000
MAX_AGENTS, MAX_UPDATES = 4, 500_000
_FIXED_BYTES, _BYTES_PER_UPDATE, _MOST_TRIES = 50_000, 64, 3
_FRAME_PIXELS = 900


class Page:
    """A run to step through. `record` holds its numbers, as plain lists and dictionaries."""

    def __init__(self, record: Json, language: str | None) -> None:
        self.record, self._language = record, language

    @functools.cached_property
    def packed(self) -> str:
        """The record as the page carries it."""
        return document.pack(self.record)

    @property
    def html(self) -> str:
        return document.render(self.record["problem"]["name"], self.packed, self._language)

    def save(self, path: PathLike) -> None:
        """Write one file that works offline."""
        check_page_path(path)
        with replacing(path) as file:
            file.write(self.html.encode(errors="replace"))

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and keys apart from the notebook's.
        return (
            f'<iframe title="qlearn" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            f'style="width: 100%; height: {_FRAME_PIXELS}px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        facts = [_summary(track) for track in self.record["tracks"]]
        if (thinned := self.record["thinned"]) is not None:
            what = "sweeps" if "outcomes" in self.record["tracks"][0] else "episodes"
            facts.append(("Thinned", f"{thinned['kept']:,} of {thinned['of']:,} {what} are shown"))
            if thinned["longest"]:
                facts.append(("Cut", f"an episode shows at most {thinned['longest']:,} steps"))
        return text.report(f"A page on {self.record['problem']['name']}", facts)


def _summary(track: Json) -> tuple[str, str]:
    if "outcomes" in track:
        return "Q-value iteration", text.count(track["episodes"], "sweep")
    effort = f"{text.count(track['episodes'], 'episode')}, {text.count(track['steps'], 'step')}"
    afterstates = " on afterstates" * (track.get("sharing") == "afterstate")
    name = "Double " * (track["sides"] - 1) + track["title"] + afterstates
    shown = f"{text.count(len(track['updates']), 'update')} on the page"
    return name, "; ".join(filter(None, [track["settings"], effort, shown]))


def check_page_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise QlearnError(f"A page is saved as .html, unlike {path}.")
    check_destination(path)


def check_language(language: object) -> None:
    if language not in (None, *document.texts()):
        raise QlearnError(f"language must be {' or '.join(document.texts())}, not {language!r}.")


@restartable
def explain(
    problem: Problem,
    *agents: Agent,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    sweeps: int | None = None,
    max_updates: int = DEFAULT_UPDATES,
    language: str | None = None,
) -> Page:
    """A page that steps through each agent's run: the one that `train` makes with that seed.

    With no agent it is Q-learning's, and with no budget it lasts 100 episodes or 100,000 steps.
    `sweeps=n` shows Q-value iteration instead. A run of more than about `max_updates` updates is
    thinned. `language` is "en" or "es"; the default is the reader's.
    """
    require_problem(problem)
    room = checks.whole("max_updates", max_updates, 100, MAX_UPDATES)
    check_language(language)
    if isinstance(model := problem.rules, MDP):
        require_small(problem.name, *model.legal.shape)
    if sweeps is None:
        agents = agents or (QLearning(),)
        record = functools.partial(_runs, problem, agents, steps, episodes, checks.seed(seed))
    elif agents or steps is not None or episodes is not None:
        raise QlearnError("sweeps shows Q-value iteration, which has no agent, steps or episodes.")
    else:
        sweeps = checks.whole("sweeps", sweeps, 1, iteration.MAX_SWEEPS)
        record = functools.partial(_sweeps, problem, sweeps)

    # How well the numbers compress is only known afterwards.
    board, allowed = boards.describe(problem), _FIXED_BYTES + _BYTES_PER_UPDATE * room
    for _ in range(_MOST_TRIES):
        page = Page({"problem": board, **record(room)}, language)
        if len(page.packed) <= allowed:
            break
        room = int(room * max(0.5, 0.92 * allowed / len(page.packed)))
    return page


def _runs(
    problem: Problem,
    agents: tuple[Agent, ...],
    steps: int | None,
    episodes: int | None,
    seed: int,
    room: int,
) -> Json:
    if isinstance(agents[0], list | tuple):
        raise QlearnError("Give the agents one by one, or a list as in explain(problem, *agents).")
    agents = tuple(map(require_agent, agents))
    if len(agents) > MAX_AGENTS:
        raise QlearnError(f"A page holds at most {MAX_AGENTS} agents, not {len(agents)}.")
    if any(agent.target or agent.explore for agent in agents):
        raise QlearnError(
            "A page spells out each target and the chance of each action, and cannot do that for a "
            "function of your own. A Learner's observe returns each of its updates."
        )
    steps = checks.optional_whole("steps", steps)
    episodes = checks.optional_whole("episodes", episodes)
    if steps is None and episodes is None:
        steps, episodes = DEFAULT_STEPS, DEFAULT_EPISODES
    require_an_answer(problem, steps, episodes)
    trials = [Trial(problem, agent, seed, steps, episodes) for agent in agents]
    selection = thinning.select([trial.bulk for trial in trials], room)
    tracks = [Track(trial).record(selection) for trial in trials]
    cut = any(selection.cuts(trial.lengths) for trial in trials)
    total = max(track["episodes"] for track in tracks)
    thinned = _thinned(len(selection.episodes), total, selection.longest if cut else None)
    short = episodes is not None and any(trial.workspace.episodes < episodes for trial in trials)
    return {"seed": str(seed), "tracks": tracks, "thinned": thinned, "ranOutAt": short and steps}


def _sweeps(problem: Problem, sweeps: int, room: int) -> Json:
    if not isinstance(problem, MDP):
        kind = "has two players" if problem.takes_turns else "can only be sampled"
        raise QlearnError(f"{problem.name} {kind}, and sweeps need a model for one player.")
    track = iteration.record(problem, sweeps, room)
    return {"tracks": [track], "thinned": _thinned(len(track["updates"]), track["episodes"], None)}


def _thinned(kept: int, total: int, longest: int | None) -> Json | None:
    return {"kept": kept, "of": total, "longest": longest} if kept < total or longest else None
