"""All that a run needs to go on exactly as if it had never stopped."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from qlearn import checks
from qlearn.engine import table
from qlearn.engine.outlook import NO_ACTION
from qlearn.errors import QlearnError
from qlearn.features import storing
from qlearn.features.kinds import FeatureSet
from qlearn.features.sampling import RingSampler
from qlearn.features.space import Space
from qlearn.files import archive
from qlearn.files.archive import Section
from qlearn.files.atomic import PathLike
from qlearn.learning import migrations, vetting
from qlearn.learning.agents import Agent
from qlearn.learning.assembly import (
    code_digest,
    keeping_for,
    milestones_for,
    pilot_for,
    sampler_for,
    workspace_for,
)
from qlearn.learning.defaults import CertaintyEquivalence
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.memories import Dyna, PrioritisedSweeping, Replay
from qlearn.learning.methods import AGENTS
from qlearn.learning.schedules import Decay, PerVisit
from qlearn.learning.trainer import Trainer
from qlearn.learning.workspace import Workspace
from qlearn.policies.policy import Policy
from qlearn.problems.labels import Labels
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem

Sections = dict[str, Section]
_SETTINGS = {kind.__name__: kind for kind in (Decay, PerVisit, Replay, Dyna, PrioritisedSweeping)}
_SECTIONS = "run", "agent", "initial", "target_policy"
_METHODS = {"certainty-equivalence": CertaintyEquivalence} | AGENTS | {"own": Agent}
_CODE = "a function"


def capture(trainer: Trainer, seed: int, world: Any, problem: Problem, agent: Agent) -> Sections:
    """Its agent and labels are still objects; `for_file` turns them into data. `problem` and
    `agent` are the trainer's as they were when it stopped."""
    workspace, index = trainer.workspace, trainer.workspace.index
    arrays = dict(workspace.arrays)
    for name in ("returns", "lengths"):
        arrays[name] = arrays[name][: workspace.episodes]
    arrays["legal"] = index.legal[: len(index)]
    facts = {
        "problem": problem.name,
        "fingerprint": problem.fingerprint(),
        "code": code_digest(problem, agent),
        "seed": seed,
        "agent": workspace.agent,
        "states": index.labels() if index.grows else None,
        "world": world,
        "space": workspace.basis.space.to_json()
        if isinstance(workspace, FeatureWorkspace)
        else None,
        "milestones": trainer.milestones.notes,
        "pilot": None if trainer.pilot is None else dataclasses.asdict(trainer.pilot.log),
    }
    return {"run": Section(facts, arrays)}


def for_file(sections: Sections) -> Sections:
    facts = sections["run"].facts
    agent, stored = facts.pop("agent"), Section()
    facts["states"] = None if facts["states"] is None else facts["states"].to_json()
    stored.facts["method"] = next(
        name for name, kind in _METHODS.items() if isinstance(agent, kind)
    )
    for name, value in agent.settings().items():
        if isinstance(value, Policy):
            sections[name] = value.backing.to_section()
        elif isinstance(value, FeatureSet):
            stored.facts[name] = storing.to_json(value)
        elif isinstance(value, dict):
            stored.facts[name] = {"kind": "dict", "items": value}
        elif callable(value):
            stored.facts[name] = _CODE
        elif isinstance(value, np.ndarray):
            stored.arrays[name] = value
        elif dataclasses.is_dataclass(value):
            stored.facts[name] = {"kind": type(value).__name__, **vars(value)}
        else:
            stored.facts[name] = value
    return sections | {"agent": stored}


def _setting_from(name: str, stored: Any, given: Agent | None) -> Any:
    """A file holds no code, so functions come from the agent that is `given`."""
    if given is None and (stored == _CODE or (name == "features" and storing.holds_code(stored))):
        kind = "a function, dict or vector" if name == "target_policy" else "a function"
        raise QlearnError(f"That run's {name} used {kind}. Give its agent again to resume it.")
    if stored == _CODE:
        if getattr(given, name) is None:
            raise QlearnError(f"That run's agent had a function as its {name}, unlike {given!r}.")
        return getattr(given, name)
    if name == "features":
        return storing.from_json(stored, given.features if given else None)
    if isinstance(stored, dict):
        kind = stored.pop("kind")
        return stored["items"] if kind == "dict" else _SETTINGS[kind](**stored)
    return stored


def _from_file(path: PathLike, problem: Problem, given: Agent | None) -> Section:
    sections = archive.read(path, _SECTIONS)
    if "run" not in sections:
        raise QlearnError(
            f"{path} holds a policy, not a run. To learn on from its values, give the policy as "
            "the agent's initial values."
        )
    run, stored = sections.pop("run"), sections.pop("agent")
    method = _METHODS[stored.facts.pop("method")]
    settings = {name: _setting_from(name, value, given) for name, value in stored.facts.items()}
    for name, section in sections.items():
        weighted = section.facts["kind"] == "weights"
        features = settings.get("features")
        settings[name] = Policy.from_section(section, problem if weighted else None, features)
    settings.update(stored.arrays)
    run.facts["agent"] = method(**settings)
    if run.facts["states"] is not None:
        run.facts["states"] = Labels.from_json(run.facts["states"], "state")
    _require_numbers(run.facts)
    return run


def _require_numbers(facts: dict[str, Any]) -> None:
    checks.seed(facts["seed"])
    notes = np.array(facts["milestones"], float)
    archive.require(
        len(notes) == 0 or (notes.shape[1] >= 2 and np.isfinite(notes[:, :2]).all()),
        "its milestones are not numbers",
    )
    log = dict(facts["pilot"] or {})
    _, *verdict = log.pop("verdict", None) or (None, 0.0, False)
    archive.require(
        len(verdict) == 2 and all(isinstance(x, int | float) for x in (*log.values(), *verdict)),
        "its log is not numbers",
    )


def resume(
    saved: Sections | PathLike,
    problem: Problem,
    agent: Agent | None,
    seed: int | None,
    steps: int | None,
    episodes: int | None,
) -> tuple[Trainer, int]:
    """A trainer where the saved run stopped, and the run's seed."""
    guard = contextlib.nullcontext if isinstance(saved, dict) else lambda: archive.blaming(saved)
    with guard():
        run = saved["run"] if isinstance(saved, dict) else _from_file(saved, problem, agent)
        facts = run.facts
        _require_same(facts, problem, agent, seed)
        _require_more(run, steps, episodes)
        space = Space.from_json(facts["space"]) if facts["space"] else None
    agent, seed = facts["agent"], facts["seed"]
    keeping = keeping_for(problem, agent, space)
    with guard():
        agent = migrations.upgraded_agent(run, problem, keeping)
    sampler = sampler_for(problem, agent, keeping, seed)
    with guard():
        arrays = {name: array.copy() for name, array in run.arrays.items()}
        index, legal = sampler.index, arrays.pop("legal")
        if index.grows:
            index.admit(facts["states"])
        if not isinstance(problem.rules, MDP):  # a model's are the problem's own array
            index.legal[: len(legal)] &= legal
        vetting.vet_counted_model(arrays, *index.legal.shape)
        options = {"scouting": "scouting" in arrays, "problem": problem}
        workspace = workspace_for(
            agent, keeping, sampler, problem.gamma, problem.actions, seed, arrays=arrays, **options
        )
        vetting.vet(workspace)
        _review(workspace)
        milestones = milestones_for(workspace, [list(note) for note in facts["milestones"]])
        pilot = None
        if facts["pilot"] is not None or (steps is None and episodes is None):
            pilot = pilot_for(problem, sampler, workspace, seed, facts["pilot"] or {"named": True})
        now = workspace.position
        state = None if now["action"] == NO_ACTION else int(now["state"])
        if not sampler.restore(facts["world"], state):
            workspace.abandon_episode()
        elif state is not None and isinstance(sampler, RingSampler):
            sampler.sheet.basis.sheet(1).put(0, sampler.as_given(state), None)  # or it is no state
    return Trainer(problem, sampler, workspace, milestones, pilot), seed


def _require_same(
    facts: dict[str, Any], problem: Problem, agent: Agent | None, seed: int | None
) -> None:
    if facts["fingerprint"] != problem.fingerprint():
        raise QlearnError(
            f"That run was on {facts['problem']}, and this problem differs from it (perhaps only "
            "in gamma or an option). To carry values over, give the policy as the initial values."
        )
    for name, given in (("agent", agent), ("seed", seed)):
        if given is not None and given != facts[name]:
            raise QlearnError(
                f"That run's {name} is {facts[name]!r}, not {given!r}. Leave it out to resume."
            )
    if facts["code"] != code_digest(problem, facts["agent"]):
        raise QlearnError(
            "That run's features, after, symmetry, target, target_policy or explore function has "
            "changed since, or a value that it uses. To carry values over, give the policy as the "
            "initial values."
        )


def _require_more(run: Section, steps: int | None, episodes: int | None) -> None:
    for name, budget in (("steps", steps), ("episodes", episodes)):
        if budget is not None and budget < (done := run.arrays["clock"][name][0]):
            raise QlearnError(
                f"That run already has {done:,} {name}. The budget counts from its first step, so "
                f"give {done + budget:,} for {budget:,} more."
            )


def _review(workspace: Workspace) -> None:
    """Rank the values afresh, but keep the running totals, whose rounding is part of the run."""
    for values in workspace.estimates() + workspace.novelty():
        totals = values.rankings["legal_total"].copy()
        table.review_all(values)
        values.rankings["legal_total"] = totals
