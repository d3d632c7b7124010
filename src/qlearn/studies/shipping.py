"""Sending work to other processes, which may not have the user's files."""

import contextlib
import hashlib
import io
import pickle
import threading
from collections.abc import Iterator
from typing import Any

import cloudpickle

from qlearn.errors import QlearnError
from qlearn.studies.plan import Figures, Piece, Plan
from qlearn.studies.running import run_piece
from qlearn.usercode.modules import users_modules
from qlearn.usercode.reductions import faithful_reduction

_opened = threading.local()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        recipe = faithful_reduction(thing)
        return super().reducer_override(thing) if recipe is NotImplemented else recipe


@contextlib.contextmanager
def _with_users_code() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in users_modules() if module.__name__ not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def packed(things: Any) -> bytes:
    """With the user's code inside if that can be done, and else with references to it."""
    for manner in (_with_users_code, contextlib.nullcontext):
        try:
            with manner():
                _Pickler(stream := io.BytesIO()).dump(things)
                return stream.getvalue()
        except Exception as error:
            failure = error
    raise QlearnError(
        f"The problem or an agent cannot be sent to another process ({failure}). Make it "
        "picklable, or give workers=1 and no executor."
    ) from failure


def label_of(parcel: bytes) -> str:
    return hashlib.sha256(parcel).hexdigest()


def run_shipped(label: str, parcel: bytes, piece: Piece) -> Figures:
    """`parcel` holds the plan and all the agents. A worker's thread opens it once."""
    if getattr(_opened, "label", None) != label:
        _opened.contents, _opened.label = pickle.loads(parcel), label
    plan: Plan = _opened.contents[0]
    return run_piece(plan, piece._replace(agent=_opened.contents[1][piece.row]), threading.Event())
