"""Features as data for a file. A user's function is only marked, and must be given again."""

import dataclasses
from typing import Any

from qlearn.errors import QlearnError
from qlearn.features.kinds import FeatureSet, Joined, Kind, require_features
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


def from_json(stored: list[dict[str, Any]], given: FeatureSet | None) -> FeatureSet:
    """`given` supplies the functions, in their order."""
    members = () if given is None else require_features(given).members()
    functions = (kind for kind in members if isinstance(kind, Features))
    kinds: list[Kind] = []
    for entry in stored:
        if entry["kind"] != "Features":
            kinds.append(KINDS[entry["kind"]](**{k: x for k, x in entry.items() if k != "kind"}))
        elif (function := next(functions, None)) is None:
            raise QlearnError(
                "The file's features were computed by a function, and a file holds no code. Give "
                "the problem that has these features, or the features themselves."
            )
        elif _kind_to_json(function) != entry:
            raise QlearnError(
                f"{function!r} is not the function of the file's features, whose names are "
                f"{entry['names']!r}."
            )
        else:
            kinds.append(function)
    return kinds[0] if len(kinds) == 1 else Joined(tuple(kinds))
