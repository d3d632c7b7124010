"""States that span one or more columns of a table."""

from collections.abc import Sequence

import numpy as np

from qlearn.engine.arrays import Ints
from qlearn.engine.grouping import compact
from qlearn.files.columns import BLANK, Coded


def combine(parts: Sequence[Coded]) -> Coded:
    """Tuples of the parts' labels, for the combinations that occur. BLANK if any part is."""
    if len(parts) == 1:
        return parts[0]
    columns = [np.concatenate(part.codes) for part in parts]
    filled = np.logical_and.reduce([column != BLANK for column in columns])
    codes: Ints = np.zeros(np.count_nonzero(filled), np.int32)
    labels: list[tuple[object, ...]] = [()]
    for part, column in zip(parts, columns, strict=True):
        width = len(part.labels)
        keys, codes = compact(codes.astype(np.int64) * width + column[filled], len(labels) * width)
        labels = [(*labels[key // width], part.labels[key % width]) for key in keys.tolist()]
    combined = np.full(len(filled), BLANK, np.int32)
    combined[filled] = codes
    return Coded(labels, np.split(combined, len(parts[0].codes)))
