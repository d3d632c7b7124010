"""Pickling recipes for objects whose own recipes give a copy that behaves differently."""

from typing import Any

import cloudpickle
import numpy as np


def faithful_reduction(thing: Any) -> Any:
    """For a pickler's `reducer_override`: NotImplemented where the usual recipe is right."""
    if type(thing) is np.ndarray:
        return _as_view(thing)
    is_environment = hasattr(type(thing), "unwrapped") and hasattr(thing, "__dict__")
    if is_environment and any("__getstate__" in vars(x) for x in type(thing).__mro__[:-1]):
        return _with_all_attributes(thing)
    return NotImplemented


def _as_view(array: Any) -> Any:
    """NumPy would give a view memory of its own, so writing to it would no longer change its
    base."""
    base = array.base
    if type(base) is not np.ndarray or base.dtype.hasobject or not base.flags.forc:
        return NotImplemented
    offset = array.ctypes.data - base.ctypes.data
    return np.ndarray, (array.shape, array.dtype, base, offset, array.strides)


def _with_all_attributes(env: Any) -> Any:
    """Gymnasium's EzPickle keeps only the constructor's arguments. Those serve for the attributes
    that cannot be pickled, such as a physics engine."""
    attributes = {name: value for name, value in vars(env).items() if _pickles(value)}
    own_state = None if len(attributes) == len(vars(env)) else env.__getstate__()
    return object.__new__, (type(env),), (own_state, attributes), None, None, _restore


def _pickles(value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:  # any object may raise anything
        return False
    return True


def _restore(env: Any, state: tuple[Any, dict[str, Any]]) -> None:
    own_state, attributes = state
    if own_state is not None:
        getattr(env, "__setstate__", vars(env).update)(own_state)
    vars(env).update(attributes)
