"""`load`: a problem from a name, an environment or a file."""

import contextlib
import functools
import inspect
import os
import re
import sys
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qlearn import catalog, checks
from qlearn.errors import QlearnError
from qlearn.policies.policy import Policy
from qlearn.problems.game import Game
from qlearn.problems.problem import DEFAULT_GAMMA, Problem

_SCRIPT = r"(.+\.py)(?::(\w+))?"
_BAD_OPTIONS = TypeError, LookupError, ValueError, AttributeError, ImportError
_MAP_SUFFIXES = ".grid", ".map", ".txt"


def load(
    source: Any,
    *,
    gamma: float | None = None,
    max_steps: int | None = None,
    masks: bool = True,
    model: bool = True,
    **options: Any,
) -> Any:
    """A problem or game from a built-in name, a Gymnasium id or `Env`, a file or "file.py:name".

    `options` go to the built-in, to the file's function or to `gymnasium.make`. For Gymnasium,
    `masks=False` ignores action masks, and `model=False` uses `step()` even where there is a `P`.
    """
    masks, model = checks.flag("masks", masks), checks.flag("model", model)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        source = _from_text(name, options)
    elif hasattr(source, "columns") or isinstance(source, dict):
        source = _from_table(source, options)
    else:
        _require_no_options(options, "a problem that is already made")
    if not isinstance(source, Problem | Game):
        source = _from_environment(source, masks, model)
    return source.replace(gamma=gamma, max_steps=max_steps)


def _require_no_options(options: dict[str, Any], what: str) -> None:
    if options:
        raise QlearnError(f"There is no option {next(iter(options))!r} for {what}.")


def _from_text(name: str, options: dict[str, Any]) -> Any:
    if name in catalog.BUILT_IN:
        return _call(catalog.maker(name), name, options).replace(name=name)
    if script := re.fullmatch(_SCRIPT, name):
        return _from_script(Path(script[1]), script[2], options)
    path = Path(name)
    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
        return _from_file(path, options)
    if re.fullmatch(r"\.[a-z]{2,8}", path.suffix.lower()) or os.path.isdir(path):  # noqa: PTH112
        raise QlearnError(f"There is no file {name}.")
    return _make_environment(name, options)


def _call(maker: Callable[..., Any], name: str, options: dict[str, Any]) -> Any:
    signature = inspect.signature(maker)
    try:
        signature.bind(**options)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise QlearnError(f"{name}: {error}. Its options are: {known}.") from None
    return maker(**options)


def load_named(source: str) -> Any:
    """Whatever "file.py:name" names."""
    script = re.fullmatch(_SCRIPT, source)
    if script is None or (found := _run_script(Path(script[1])).get(script[2])) is None:
        raise QlearnError(f"{source} names no function or features. Write FILE.py:NAME.")
    return found


def load_policy(source: str, problem: Problem | None = None, features: Any = None) -> Any:
    """A saved policy, with any code that it needs, or a rule given as "file.py:function"."""
    if re.fullmatch(_SCRIPT, source):
        return load_named(source)
    return Policy.load(source, problem=problem, features=features)


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _run_script(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise QlearnError(f"There is no file {path}.")
    _import_from(path.resolve().parent)  # as when Python runs the file, so it finds its neighbours
    # Compiled from the source each time: a cached .pyc can miss an edit made within a second.
    module = types.ModuleType(f"qlearn_script_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return vars(module)


def _from_script(path: Path, name: str | None, options: dict[str, Any]) -> Any:
    names = _run_script(path)
    problems = [key for key, value in names.items() if isinstance(value, Problem | Game)]
    if name is None and len(problems) == 1:
        name = problems[0]
    if name is None or name not in names:
        hint = f" It defines the problems {', '.join(problems)}." if problems else ""
        wrong = f"{path} does not define {name!r}." if name else f"Name the problem: {path}:NAME."
        raise QlearnError(wrong + hint)
    found = names[name]
    if callable(found):
        found = _call(found, f"{path}:{name}", options)
    else:
        _require_no_options(options, f"{path}:{name}, which is not a function")
    return found.replace(name=name) if isinstance(found, Problem | Game) else found


def _from_file(path: Path, options: dict[str, Any]) -> Problem:
    from qlearn.files import decoding
    from qlearn.problems.grid_worlds import grid_world

    if path.suffix.lower() == ".npz":
        raise QlearnError(f"{path} looks like a saved policy or run, and a problem is needed here.")
    if path.suffix.lower() in (*_MAP_SUFFIXES, ""):
        text = decoding.read_text(path)
        if not re.search(r"next.?state", text[:10_000], re.IGNORECASE):
            _require_no_options(options, "a grid map")
            return grid_world(text, path.name)
    return _from_table(path, options).replace(name=path.name)


def _is_gymnasium_table(source: Any) -> bool:
    """P[state][action] is a list of (probability, next_state, reward, terminated)."""
    try:
        actions = next(iter(source.values()))
        outcome = next(iter(actions.values() if isinstance(actions, dict) else actions))[0]
    except (StopIteration, TypeError, LookupError, AttributeError):
        return False
    return isinstance(outcome, tuple | list) and len(outcome) == 4


def _from_table(source: Any, options: dict[str, Any]) -> Problem:
    from qlearn.problems.model_tables import model_from_table

    if _is_gymnasium_table(source):
        raise QlearnError(
            "This looks like a Gymnasium P table, which does not say where episodes start. Load "
            "the environment itself, or give the table to ql.MDP.from_function(start, actions, "
            "lambda state, action: P[state][action], gamma=…)."
        )
    problem: Problem = _call(functools.partial(model_from_table, source), "A model table", options)
    return problem


def _make_environment(name: str, options: dict[str, Any]) -> Any:
    import gymnasium

    if ":" in name:  # module:Id. Unlike `python`, a command does not look in the current folder.
        _import_from(Path.cwd())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the error says the same
            # The checker only looks at the first step, yet its wrapper slows them all.
            return gymnasium.make(name, **{"disable_env_checker": True, **options})
    except gymnasium.error.NameNotFound:
        hint = checks.suggestion(name, [*catalog.BUILT_IN, *gymnasium.registry])
        raise QlearnError(
            f"{name!r} is not a built-in problem, a Gymnasium id or a file.{hint} "
            "`qlearn list` shows the built-in ones."
        ) from None
    except (gymnasium.error.Error, *_BAD_OPTIONS) as error:
        raise QlearnError(f"Gymnasium could not make {name!r}: {error}") from error


def _from_environment(env: Any, masks: bool, use_model: bool) -> Problem:
    import gymnasium

    from qlearn.problems import gym_tables
    from qlearn.problems.environment import Environment, time_limit
    from qlearn.problems.gym_interface import require_environment
    from qlearn.problems.gym_masks import MaskAsMethod, with_mask_in_info

    require_environment(env)
    name = type(env.unwrapped).__name__
    with contextlib.suppress(AttributeError):
        name = env.unwrapped.spec.id
    max_steps = time_limit(env)
    if use_model and (model := gym_tables.model_of(env, name, DEFAULT_GAMMA, max_steps, masks)):
        return model
    while type(env) in (gymnasium.wrappers.TimeLimit, MaskAsMethod):  # the problem does their jobs
        env = env.env
    env = with_mask_in_info(env) if masks else env
    return Environment(env, name, gamma=DEFAULT_GAMMA, max_steps=max_steps, masks=masks)
