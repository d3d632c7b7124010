"""Features as data for a file. A user's function is only marked, and must be given again."""

import dataclasses
import reprlib
from collections.abc import Collection
from typing import Any

from qlearn.errors import QlearnError
from qlearn.features.kinds import FeatureSet, Kind, require_features
from qlearn.features.own import Features, OneHot
from qlearn.features.smooth import Fourier, Polynomial, RadialBasis
from qlearn.features.tiles import Bins, Tiles
from qlearn.features.tuples import NTuples

KINDS = {x.__name__: x for x in (Tiles, Bins, Fourier, Polynomial, RadialBasis, NTuples, OneHot)}


def to_json(features: FeatureSet) -> list[dict[str, Any]]:
    return [_kind_to_json(kind) for kind in features.members()]


def _kind_to_json(kind: Kind) -> dict[str, Any]:
    if isinstance(kind, Features):
        names = kind.names if isinstance(kind.names, int) else list(map(str, kind.names))
        return {"kind": "Features", "names": names, "takes_action": kind.takes_action}
    settings = {field.name: getattr(kind, field.name) for field in dataclasses.fields(kind)}
    return {"kind": type(kind).__name__, **settings}


def holds_code(stored: list[dict[str, Any]]) -> bool:
    return any(kind["kind"] == "Features" for kind in stored)


def from_json(
    stored: list[dict[str, Any]], given: FeatureSet | None, inherited: Collection[int] = ()
) -> FeatureSet:
    """`given` supplies the functions. Those that are `inherited` must then come from a problem."""
    members = () if given is None else require_features(given).members()
    functions = [kind for kind in members if isinstance(kind, Features)]
    kinds: list[Kind] = []
    for number, entry in enumerate(stored):
        if entry["kind"] != "Features":
            kinds.append(KINDS[entry["kind"]](**{k: x for k, x in entry.items() if k != "kind"}))
        elif number in inherited:
            kinds.append(Features(_of_pair if entry["takes_action"] else _of_state, entry["names"]))
        elif alike := [kind for kind in functions if _kind_to_json(kind) == entry]:
            kinds.append(functions.pop(functions.index(alike[0])))
        else:
            raise QlearnError(
                f"The file's features {reprlib.repr(entry['names'])} were computed by a function, "
                "and a "
                "file holds no code. Give these features, or the problem that has them."
            )
    return require_features(kinds)


def _of_state(state: Any) -> None:
    raise QlearnError("The problem does not have the features that this policy was trained with.")


def _of_pair(state: Any, action: Any) -> None:
    _of_state(state)
