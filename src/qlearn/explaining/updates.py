"""The tape's entries as the updates that a page steps through."""

import math
from typing import Any, NamedTuple

from qlearn.engine import tape
from qlearn.engine.arrays import Floats, Records
from qlearn.engine.outlook import NO_ACTION

Json = dict[str, Any]


def finite(values: Floats) -> list[float | None]:
    """JSON has no infinity: an illegal action's value becomes null."""
    return [x if math.isfinite(x) else None for x in values.ravel().tolist()]


class Reading(NamedTuple):
    """An update, and the places on the tape that it was read from."""

    update: Json
    aim: int | None
    moves: list[int]
    """Its own move comes last, after those of its trace."""


class Reader:
    """`direct` says whether a real step moves values itself."""

    def __init__(self, gamma: float, direct: bool, names_ends: bool) -> None:
        self._gamma, self._direct, self._names_ends = gamma, direct, names_ends

    def read(self, taped: Records, rows: Floats, pending_action: int) -> list[Reading]:
        """The entries must lie within one episode. `pending_action` is the one that follows."""
        names = taped.dtype.names or ()
        entries = [dict(zip(names, entry, strict=True)) for entry in taped.tolist()]
        actions = [entry["action"] for entry in entries if entry["kind"] == tape.REAL]
        following = iter([*actions[1:], pending_action])
        readings: list[Reading] = []
        for place, entry in enumerate(entries):
            if entry["kind"] != tape.MOVED:
                taken = next(following) if entry["kind"] == tape.REAL else NO_ACTION
                readings.append(Reading(self._aimed(entry, rows[place], taken), place, []))
            elif self._direct or readings[-1].update["kind"] == "replayed":
                readings[-1].moves.append(place)
            else:
                readings.append(Reading(_planned(entry), None, [place]))
        for update, _, moves in readings:
            if moves:
                _add_move(update, entries[moves[-1]])
        return readings

    def _aimed(self, entry: Json, rows: Floats, taken: int) -> Json:
        real, ended = entry["kind"] == tape.REAL, entry["terminated"]
        update = {"kind": "real" if real else "replayed"} | _fields(
            entry, "state action side reward old target"
        )
        if real:
            choice = "explored" if not entry["greedy"] else "tie" if entry["ties"] > 1 else "greedy"
            update |= {"choice": choice, "chance": entry["chance"]}
        if not ended or self._names_ends:
            update["next"] = entry["next_state"]
        if ended:
            return update | {"ended": True}
        worths = {"q-learning": entry["best"], "expected-sarsa": entry["mean"]}
        if (action := taken if entry["next_action"] == NO_ACTION else entry["next_action"]) >= 0:
            update["nextAction"], worths["sarsa"] = action, float(rows[tape.VALUER, action])
        return update | {
            "worth": entry["worth"],
            "shares": rows[tape.SHARES].tolist(),
            "rivals": {name: entry["reward"] + self._gamma * x for name, x in worths.items()},
        }


def _fields(entry: Json, names: str) -> Json:
    return {name: entry[name] for name in names.split()}


def _planned(move: Json) -> Json:
    target = move["old"] + move["error"]
    return {"kind": "planned", "target": target} | _fields(move, "state action side old")


def _add_move(update: Json, move: Json) -> None:
    update |= _fields(move, "alpha new")
    error = update["target"] - update["old"]
    if update["kind"] == "real" and error != 0 and move["error"] != error:  # an accumulating trace
        update["eligibility"] = move["error"] / error
