"""The part of Python that is compiled: operations on types for which both mean the same.

Whatever is not listed here runs in Python. Before adding to it, add the operation to the program
generator in the tests.
"""

import inspect
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

from qlearn.usercode import arithmetic, draws, stand_ins
from qlearn.usercode.operations import Operation, Syntax

Rule = Callable[..., Any]
"""From the operands' types to whether the operation is compiled."""


class FrozenList:
    """Marks the named tuples that stand in for users' global lists."""

    widened = False
    """Whether some of its floats were whole numbers."""


def bare(kind: Any) -> Any:
    """Without a literal's value, and without None, on which compiled code raises."""
    kind = types.unliteral(kind)
    return bare(kind.type) if isinstance(kind, types.Optional) else kind


def is_scalar(kind: Any) -> bool:
    return arithmetic.is_scalar(kind) and kind != types.uint64


def is_number(kind: Any) -> bool:
    """NumPy and Numba calculate differently with narrower types."""
    return kind in (types.int64, types.float64, types.boolean)


def _is_int(kind: Any) -> bool:
    return bool(kind == types.int64)


def _is_array(kind: Any, dimensions: int | None = None) -> bool:
    if not isinstance(kind, types.Array) or not is_scalar(kind.dtype):
        return False
    return bool(kind.ndim == dimensions if dimensions else kind.ndim > 0)


def _is_numeric(kind: Any) -> bool:
    return is_number(kind.dtype if _is_array(kind) else kind)


def _is_frozen_list(kind: Any) -> bool:
    return issubclass(getattr(kind, "instance_class", tuple), FrozenList)


def _is_tuple(kind: Any) -> bool:
    is_tuple = isinstance(kind, types.BaseTuple) and not isinstance(kind, types.Literal)
    return is_tuple and not _is_frozen_list(kind)


def _is_list(kind: Any) -> bool:
    return isinstance(kind, types.List)


def _is_sequence(kind: Any) -> bool:
    is_range = isinstance(kind, types.RangeType)
    return is_range or _is_tuple(kind) or _is_frozen_list(kind) or _is_list(kind) or _is_array(kind)


def _is_iterable(kind: Any) -> bool:
    return _is_sequence(kind) or isinstance(kind, types.IteratorType)


def is_data(kind: Any) -> bool:
    """What may be passed, returned or stored. A method or an iterator would escape its checks."""
    kind = bare(kind)
    others = types.NoneType, types.UnicodeType, types.EnumMember, types.NumPyRandomGeneratorType
    if isinstance(kind, types.BaseTuple):
        return _is_sequence(kind) and all(map(is_data, kind))
    return is_scalar(kind) or _is_sequence(kind) or isinstance(kind, (*others, types.Dispatcher))


def items_of(kind: Any) -> list[Any]:
    """The types that iterating gives."""
    if isinstance(kind, types.BaseTuple):
        return list(map(bare, kind))
    return [bare(kind.iterator_type.yield_type)]


def _holds(rule: Rule, kind: Any) -> bool:
    return _is_sequence(kind) and all(map(rule, items_of(kind)))


def has_truth(kind: Any) -> bool:
    kind = bare(kind)
    others = types.NoneType, types.UnicodeType, types.List
    return is_scalar(kind) or _is_tuple(kind) or isinstance(kind, others)


def widens(source: Any, target: Any) -> bool:
    """Whether a variable of the `target` type holds the value unchanged."""
    if isinstance(source, types.NoneType):
        return isinstance(target, types.NoneType | types.Optional)
    source, target = bare(source), bare(target)
    if is_number(source) and is_number(target):
        return source in (target, types.boolean) or bool(target == types.float64)
    if isinstance(source, types.BaseTuple) and isinstance(target, types.BaseTuple):
        classes = [getattr(x, "instance_class", tuple) for x in (source, target)]
        fits = classes[0] is classes[1] and len(source) == len(target)
        return fits and all(map(widens, source, target))
    if type(source) is type(target) and isinstance(source, types.Array | types.List):
        return bool(source.dtype == target.dtype)
    return bool(source == target)


def _comparable(a: Any, b: Any) -> bool:
    if is_scalar(a) and is_scalar(b):  # NumPy would round the other one to single precision
        return bool(a == b or types.float32 not in (a, b))
    if _is_int(a) or _is_int(b):
        return isinstance(a, types.IntEnumMember) or isinstance(b, types.IntEnumMember)
    if _is_tuple(a) and _is_tuple(b):
        optional = any(isinstance(x, types.Optional) for x in (*a, *b))
        return not optional and all(map(_comparable, items_of(a), items_of(b)))
    if _is_list(a) and _is_list(b):
        return bool(a.dtype == b.dtype) and _comparable(a.dtype, b.dtype)
    return bool(a == b) and isinstance(a, types.UnicodeType | types.EnumMember)


def _comparison(a: Any, b: Any) -> bool:
    if _is_array(a) or _is_array(b):
        a, b = (x.dtype if _is_array(x) else x for x in (a, b))
        return is_scalar(a) and _comparable(a, b)
    return _comparable(a, b)


def _identity(a: Any, b: Any) -> bool:
    return types.none in (a, b) or (a == b and isinstance(a, types.EnumMember))


def _contains(items: Any, wanted: Any) -> bool:
    if isinstance(items, types.RangeType):
        return _is_int(wanted)
    if isinstance(items, types.UnicodeType):
        return bool(wanted == items)
    return _holds(lambda item: _comparable(item, wanted), items)


def _arithmetic(a: Any, b: Any) -> bool:
    return _is_numeric(a) and _is_numeric(b)


def _add(a: Any, b: Any) -> bool:
    joins_lists = _is_list(a) and _is_list(b) and a.dtype == b.dtype
    return _arithmetic(a, b) or joins_lists or (_is_tuple(a) and _is_tuple(b))


def _multiply(a: Any, b: Any) -> bool:
    return _arithmetic(a, b) or (_is_list(a) and _is_int(b)) or (_is_int(a) and _is_list(b))


def _floor_divide(a: Any, b: Any) -> bool:
    """For arrays of floats Numba rounds the quotient first, so that 4.0 // 0.1 is 40, not 39."""
    has_floats = any(getattr(x, "dtype", x) == types.float64 for x in (a, b))
    return _arithmetic(a, b) and not (has_floats and (_is_array(a) or _is_array(b)))


def _power(a: Any, b: Any) -> bool:
    """NumPy squares an array of bools as 8-bit integers."""
    return _arithmetic(a, b) and not (_is_array(a) and a.dtype == types.boolean)


def _round(x: Any, ndigits: Any = types.int64) -> bool:
    return is_number(x) and _is_int(ndigits)


def _shift(a: Any, b: Any) -> bool:
    return all(x in (types.int64, types.boolean) for x in (a, b))


def _is_basic_index(kind: Any) -> bool:
    return isinstance(kind, types.SliceType) or (
        is_scalar(kind) and isinstance(kind, types.Integer)
    )


def _get_item(container: Any, index: Any) -> bool:
    if _is_array(container) and _is_tuple(index):
        return _holds(_is_basic_index, index)
    if _is_array(container, 1) and _is_array(index, 1):
        return not isinstance(index.dtype, types.Float)
    if _is_frozen_list(container) and isinstance(index, types.SliceType):
        return False  # it would give a tuple
    is_indexed = _is_sequence(container) or container == types.unicode_type
    return is_indexed and _is_basic_index(index)


def _set_item(container: Any, index: Any, value: Any) -> bool:
    if _is_list(container):
        return _is_int(index) and _stores(container, value)
    if not (_is_array(container) and _get_item(container, index)):
        return False
    if _is_array(index):
        return bool(index.dtype == types.boolean) and is_scalar(value)
    parts = items_of(index) if _is_tuple(index) else [index]
    dimensions = container.ndim - sum(isinstance(x, types.Integer) for x in parts)
    return is_scalar(value) or (_is_array(value) and value.ndim == dimensions)


def _stores(items: Any, item: Any) -> bool:
    return is_data(item) and widens(item, items.dtype)


def _finds(items: Any, item: Any) -> bool:
    return _stores(items, item) and _comparable(items.dtype, item)


def _extreme(first: Any, *rest: Any) -> bool:
    candidates = [first, *rest] if rest else items_of(first) if _is_sequence(first) else [None]
    return all(_comparable(x, x) and _comparable(candidates[0], x) for x in candidates)


def _is_shape(kind: Any) -> bool:
    return _is_int(kind) or (_is_tuple(kind) and _holds(_is_int, kind))


def _is_nested_numbers(kind: Any) -> bool:
    is_range = isinstance(kind, types.RangeType)
    return _is_array(kind) or is_number(kind) or (not is_range and _holds(_is_nested_numbers, kind))


def _each(*rules: Rule) -> Rule:
    return lambda *kinds: len(kinds) == len(rules) and all(map(operator.call, rules, kinds))


def _all(rule: Rule) -> Rule:
    return lambda *kinds: all(map(rule, kinds))


def _is_vector(kind: Any) -> bool:
    return _is_array(kind, 1) and _is_numeric(kind)


def _is_contiguous(kind: Any) -> bool:
    """Otherwise only the run can tell whether NumPy gives a view or a copy."""
    return _is_array(kind) and bool(kind.layout == "C")


def _numpy(names: str, rule: Rule) -> dict[Any, Rule]:
    """NumPy's functions of these names, and the methods of arrays."""
    owners = np, np.ndarray
    return {getattr(x, name): rule for name in names.split() for x in owners if hasattr(x, name)}


def _product(a: Any, b: Any) -> bool:
    return _is_array(a) and _is_array(b) and bool(a.dtype == b.dtype == types.float64)


_UFUNCS = (
    "absolute arccos arcsin arctan ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 "
    "log1p log2 logical_not rint round sign sin sinh sqrt square tan tanh"
)
VIEWS = _numpy("ravel reshape", lambda a, *shape: _is_contiguous(a) and all(map(_is_shape, shape)))
NUMPY: dict[Any, Rule] = {
    **VIEWS,
    **_numpy(_UFUNCS, _each(_is_numeric)),
    **_numpy("logical_and logical_or maximum minimum", _arithmetic),
    **_numpy("clip", _each(_is_numeric, _is_numeric, _is_numeric)),
    np.where: lambda test, *choices: _is_array(test) and all(map(_is_numeric, choices)),
    np.linalg.norm: _each(_is_vector),
    np.asarray: lambda values, dtype=None: not _is_array(values) and _holds(is_number, values),
    **_numpy("all any argmax argmin copy count_nonzero flatnonzero max min", _each(_is_array)),
    **_numpy("amax amin flatten nonzero", _each(_is_array)),
    **_numpy("cumsum mean prod std var", lambda a: _is_array(a) and _is_numeric(a)),
    **_numpy("sum", lambda a, axis=types.int64: _is_array(a) and _is_int(axis)),
    **_numpy("zeros ones", lambda shape, dtype=None: _is_shape(shape)),
    **_numpy("zeros_like ones_like", lambda a, dtype=None: _is_array(a)),
    **_numpy("dot", _product),
    operator.matmul: _product,
    np.ndarray.astype: lambda a, dtype: _is_array(a),
    np.array: lambda values, dtype=None: _is_sequence(values) and _is_nested_numbers(values),
    np.full: lambda shape, fill_value, dtype=None: _is_shape(shape) and is_number(fill_value),
    np.arange: _all(_is_int),
    np.array_equal: lambda a, b: _is_array(a) and _is_array(b) and _comparison(a, b),
    np.append: lambda a, b: _is_vector(a) and (_is_vector(b) or is_number(b)),
    np.concatenate: lambda arrays: _is_tuple(arrays) and _holds(_is_vector, arrays),
    np.diff: _each(_is_vector),
    np.roll: _each(_is_vector, _is_int),
    np.searchsorted: _each(_is_vector, is_number),
    np.sort: _each(_is_vector),
    np.float64: _each(is_scalar),
    np.int64: _each(is_scalar),
}
"""Their result must also have the type that NumPy gives it."""


def _integers(rng: Any, low: Any, high: Any = types.int64, size: Any = types.int64) -> bool:
    return _is_int(low) and _is_int(high) and _is_shape(size)


def _choice(rng: Any, a: Any, *, p: Any = None) -> bool:
    of_words = _holds(lambda item: item == types.unicode_type, a)
    return (_is_int(a) or _holds(is_number, a) or of_words) and (p is None or _holds(is_number, p))


_Generator = np.random.Generator
DRAWS: dict[Any, Rule] = {
    **dict.fromkeys(
        draws.DISTRIBUTIONS,
        lambda rng, *given, **named: all(
            x == types.float64 or _is_shape(x) for x in (*given, *named.values())
        ),
    ),
    _Generator.integers: _integers,
    _Generator.choice: _choice,
    _Generator.permutation: lambda rng, x: _is_int(x) or _is_array(x, 1),
    _Generator.shuffle: lambda rng, x: _is_array(x, 1),
}

COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
ARITHMETIC: dict[Any, Rule] = {
    **dict.fromkeys((*arithmetic.ARITHMETIC, *arithmetic.BITWISE), _arithmetic),
    **dict.fromkeys((operator.neg, operator.pos, operator.invert, abs), _each(_is_numeric)),
    operator.add: _add,
    operator.mul: _multiply,
    operator.floordiv: _floor_divide,
    operator.pow: _power,
    operator.lshift: _shift,
    operator.rshift: _shift,
    divmod: _each(is_number, is_number),
    round: _round,
}
ARITHMETIC |= {written: ARITHMETIC[plain] for written, plain in arithmetic.IN_PLACE.items()}

PYTHON_RESULTS: dict[Any, Rule] = {
    **dict.fromkeys(stand_ins.MATH, _all(is_number)),
    **dict.fromkeys((math.isfinite, math.isinf, math.isnan, int, float), _each(is_scalar)),
    **dict.fromkeys((bool, operator.not_), has_truth),
    **dict.fromkeys((operator.is_, operator.is_not), _identity),
    **dict.fromkeys((any, all), lambda items: _holds(is_scalar, items)),
    **dict.fromkeys((list.index, list.count, list.remove, tuple.index), _finds),
    **dict.fromkeys((list.clear, list.reverse, list.copy), _is_list),
    operator.contains: _contains,
    math.trunc: lambda x: x == types.float64,  # NumPy's integers have no __trunc__
    math.gcd: _each(_is_int, _is_int),
    len: lambda items: _is_sequence(items) or items == types.unicode_type,
}
"""These give one of Python's own values, of just the compiled type."""

_RULES: dict[Any, Rule] = {
    **NUMPY,
    **DRAWS,
    **ARITHMETIC,
    **PYTHON_RESULTS,
    **dict.fromkeys(COMPARISONS, _comparison),
    **dict.fromkeys((min, max), _extreme),
    operator.getitem: _get_item,
    operator.setitem: _set_item,
    np.ndarray.fill: _each(_is_array, is_scalar),
    range: _all(_is_int),
    slice: _all(lambda end: _is_int(end) or end == types.none),
    sum: lambda items: _holds(is_number, items),
    sorted: lambda items: _holds(is_number, items),
    enumerate: lambda items, start=types.int64: _is_iterable(items) and _is_int(start),
    zip: _all(_is_iterable),
    list: lambda items: _is_iterable(items) and all(map(is_data, items_of(items))),
    tuple: _is_tuple,
    list.append: _stores,
    list.insert: lambda items, place, item: _is_int(place) and _stores(items, item),
    list.extend: lambda items, more: _holds(lambda item: _stores(items, item), more),
    list.pop: lambda items, place=types.int64: _is_int(place),
    list.sort: lambda items: (_is_list(items) or _is_array(items)) and _holds(is_number, items),
    Syntax.TUPLE: _all(lambda part: is_data(part) or isinstance(part, types.SliceType)),
    Syntax.LIST: _all(is_data),
    Syntax.HELPER: _all(is_data),
    Syntax.ITERATE: _is_iterable,
    Syntax.UNPACK: _is_iterable,
    **dict.fromkeys((Syntax.CONSTANT, Syntax.ARGUMENT, Syntax.COPY, Syntax.NEXT), lambda *_: True),
}


def _has_attribute(owner: Any, name: str, result: Any) -> bool:
    if isinstance(result, types.BoundFunction):
        return True  # its call is checked
    if isinstance(owner, types.BaseNamedTuple):
        return name in owner.fields and not _is_frozen_list(owner)
    if isinstance(owner, types.EnumMember):
        return name == "value" and len({type(x.value) for x in owner.instance_class}) == 1
    return _is_array(owner) and name in ("shape", "size", "ndim", "dtype")


def _example(kind: Any) -> Any:
    if isinstance(kind, types.IntegerLiteral) and kind.literal_value in (-1, 0):  # an axis, say
        return kind.literal_value
    kind = bare(kind)
    if isinstance(kind, types.Array):
        return np.ones((1,) * kind.ndim, as_dtype(kind.dtype))
    if isinstance(kind, types.BaseTuple):
        return tuple(map(_example, kind))
    if isinstance(kind, types.List):
        return [_example(kind.dtype)]
    if isinstance(kind, types.DTypeSpec):
        return as_dtype(kind.dtype)
    one = as_dtype(kind).type(1)
    return one.item() if is_number(kind) else one


def _typed_as_in_numpy(operation: Operation) -> bool:
    """NumPy itself is asked, with examples: its rules of promotion differ from Numba's."""
    operands = operation.operands
    try:
        with warnings.catch_warnings(action="ignore"):
            result = operation.function(
                *(_example(x.kind) for x in operands if x.keyword is None),
                **{x.keyword: _example(x.kind) for x in operands if x.keyword},
            )
        expected, found = np.asarray(result), np.asarray(_example(bare(operation.result)))
    except Exception:  # NumPy refuses these types, in one of many ways
        return False
    same = (expected.dtype, expected.ndim) == (found.dtype, found.ndim)
    return same and is_data(operation.result)


def _is_allowed(operation: Operation) -> bool:
    function, operands = operation.function, operation.operands
    if function is Syntax.ATTRIBUTE:
        return _has_attribute(bare(operands[0].kind), operation.detail, operation.result)
    if function not in _RULES:
        return False
    given = [bare(x.kind) for x in operands if x.keyword is None]
    named = {x.keyword: bare(x.kind) for x in operands if x.keyword}
    try:
        inspect.signature(_RULES[function]).bind(*given, **named)
    except TypeError:
        return False
    if not _RULES[function](*given, **named):
        return False
    on_arrays = function in ARITHMETIC and any(map(_is_array, given))
    return _typed_as_in_numpy(operation) if on_arrays or function in NUMPY else True


def require_in_subset(operation: Operation) -> None:
    if not _is_allowed(operation):
        function = operation.function
        name = getattr(function, "__name__", "this operation")
        kinds = ", ".join(str(bare(x.kind)) for x in operation.operands)
        raise operation.line.refusal(
            f"{name} is not known to mean the same when compiled for ({kinds})"
        )
