"""Holding a user's environment to Gymnasium's interface, with a message for each departure."""

import inspect
import reprlib
import zlib
from typing import Any

import gymnasium

from qlearn.errors import QlearnError

Env = gymnasium.Env[Any, Any]


def layers(env: Env) -> list[Env]:
    """The wrappers from the outside in, and last the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def require_environment(given: Any) -> Env:
    if not isinstance(given, gymnasium.Env):
        raise QlearnError(_describe_other(given))
    for space in ("observation_space", "action_space"):
        if not isinstance(getattr(given, space, None), gymnasium.Space):
            raise QlearnError(
                f"{type(given.unwrapped).__name__} needs an {space} from gymnasium.spaces."
            )
    return given


def _describe_other(given: Any) -> str:
    kind = given if isinstance(given, type) else type(given)
    if any(base.__module__.partition(".")[0] == "gym" for base in kind.__mro__):
        return (
            f"{kind.__name__} is written for the old gym package. Derive it from gymnasium.Env, "
            "with reset(seed=, options=) returning (observation, info), and step returning "
            "(observation, reward, terminated, truncated, info)."
        )
    if issubclass(kind, gymnasium.Env):
        return f"{kind.__name__} is a class. Give an environment: {kind.__name__}()."
    if issubclass(kind, gymnasium.vector.VectorEnv):
        return f"A {kind.__name__} holds several environments. Give one of them."
    return (
        "Expected a problem's name, a file, a Gymnasium environment or a problem, not "
        f"{type(given).__name__}."
    )


def begin(env: Env, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
    """`env.reset`, with a seed that `np.random.seed` takes too."""
    if seed is not None and seed >= 2**32:
        seed = zlib.crc32(b"%d" % seed)
    try:
        result: Any = env.reset(seed=seed)
    except (TypeError, ValueError):
        _require_keywords(env)
        if env is not env.unwrapped:  # a wrapper may have failed to unpack the result
            begin(env.unwrapped, seed)
        raise
    if not (isinstance(result, tuple | list) and len(result) == 2) or not (
        result[1] is None or hasattr(result[1], "keys")
    ):
        raise QlearnError(
            f"reset must return (observation, info), not {reprlib.repr(result)}. The info may be "
            "an empty dict."
        )
    return result[0], result[1] or {}


def _require_keywords(env: Env) -> None:
    for layer in layers(env):
        keywords = ("seed",) if layer is env else ("seed", "options")  # a wrapper passes both
        try:
            inspect.signature(layer.reset).bind(**dict.fromkeys(keywords))
        except TypeError:
            raise QlearnError(
                f"{type(layer).__name__}.reset must take a seed and options. Write `def reset("
                "self, *, seed=None, options=None)`, and begin it with `super().reset(seed=seed)`."
            ) from None


def advance(env: Env, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    """`env.step`, for where a further call costs nothing that matters."""
    result = env.step(action)
    try:
        observation, reward, terminated, truncated, info = result
        return observation, float(reward), terminated, truncated, info or {}
    except (TypeError, ValueError):
        raise bad_step(result) from None


def bad_step(result: Any) -> QlearnError:
    return QlearnError(
        "step must return (observation, reward, terminated, truncated, info), not "
        f"{reprlib.repr(result)}."
    )
