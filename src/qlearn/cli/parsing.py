"""The text of options as Python values."""

import ast
from typing import Any

from qlearn import checks
from qlearn.errors import QlearnError


def literal(text: str | None) -> Any:
    """A number, flag or Python literal; anything else stays text."""
    if text is None:
        return None
    return {"true": True, "false": False}.get(text.lower(), checks.literal(text))


_SETTINGS = "Decay PerVisit Replay Dyna PrioritisedSweeping CrossEntropy HillClimbing Reinforce"
_FEATURES = "Tiles Bins Fourier Polynomial RadialBasis NTuples OneHot"
_UNREADABLE = (
    ValueError,
    SyntaxError,
    TypeError,
    AttributeError,
    KeyError,
    MemoryError,
    RecursionError,
)


def _built(node: Any, names: str) -> Any:
    """Calls of the named classes on literals, and sums of them. Nothing else is run."""
    import qlearn

    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _built(node.left, names) + _built(node.right, names)
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    typed = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    kind = getattr(qlearn, {name.lower(): name for name in names.split()}[typed.lower()])
    keywords: Any = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return kind(*map(ast.literal_eval, call.args), **keywords)


def _read(text: str, names: str, examples: str) -> Any:
    try:
        return _built(ast.parse(text.strip(), mode="eval").body, names)
    except QlearnError:
        raise
    except _UNREADABLE:
        raise QlearnError(f"Cannot read {text!r}. Write it like {examples}.") from None


def setting(text: str | None) -> Any:
    """A literal, or one of the library's settings written as in Python."""
    if text is None or "(" not in text:
        return literal(text)
    return _read(text, _SETTINGS, "0.1, 'Decay(1, 0.1, steps=1000)', 'PerVisit(0.7)' or 'Dyna(10)'")


def features_from(text: str | None) -> Any:
    if text is None:
        return None
    if ".py" in text:
        return from_script(text)
    return _read(text, _FEATURES, "tiles, 'Tiles(8, 8) + Fourier(3)' or FILE.py:NAME")


def from_script(text: str | None) -> Any:
    from qlearn.loading import load_named

    return None if text is None else load_named(text)


def initial_from(text: str | None, problem: Any, features: Any) -> Any:
    """A number, weights, or a saved policy."""
    from qlearn.loading import load_policy

    start = literal(text)
    problem = None if hasattr(problem, "players") else problem
    return load_policy(start, problem, features) if isinstance(start, str) else start


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """NAME=VALUE items. A name that is repeated collects its values, with commas between."""
    found: dict[str, str] = {}
    for item in given or ():
        name, equals, value = item.partition("=")
        if not equals:
            raise QlearnError(f"{option} takes NAME=VALUE, not {item!r}.")
        found[name] = f"{found[name]},{value}" if name in found else value
    return found


def keywords(option: str, given: list[str] | None) -> dict[str, Any]:
    return {name: literal(value) for name, value in pairs(option, given).items()}


def columns_from(given: list[str] | None) -> dict[str, Any]:
    """An empty header says that the log has no such column."""
    headers: dict[str, Any] = pairs("--columns", given)
    for role in headers.keys() & {"state", "next_state"}:
        headers[role] = headers[role] and headers[role].split(",")
    return {role: header or None for role, header in headers.items()}


def bins_from(given: list[str] | None) -> Any:
    if given and len(given) == 1 and "=" not in given[0]:
        return literal(given[0])
    return {name: literal(value) for name, value in pairs("--bins", given).items()}


def agent_from(method: str | None, **keywords: Any) -> Any:
    """None if no option says anything about the agent."""
    from qlearn.learning.agents import Agent
    from qlearn.learning.methods import AGENTS

    given = {
        name: value for name, value in keywords.items() if value is not None and value is not False
    }
    if method is None and not given:
        return None
    if method is None and "target" in given and "target_epsilon" not in given:
        return Agent(**given)
    method = (method or "q-learning").lower().replace("_", "-")
    if method not in AGENTS:
        raise QlearnError(
            f"There is no agent {method!r}.{checks.suggestion(method, AGENTS)} The agents are "
            f"{', '.join(AGENTS)}."
        )
    if "target_epsilon" in given and method != "expected-sarsa":
        raise QlearnError("--target-epsilon is for --agent expected-sarsa.")
    return AGENTS[method](**given)
