"""Numbers, labels and tables as text for a terminal."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

WIDTH = 96


def label(value: object) -> str:
    """A user's label, with anything that a terminal would obey spelled out instead."""
    text = str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def figure(value: float, digits: int = 5) -> str:
    if math.isnan(value):
        return "undefined"
    if 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def interval(bounds: tuple[float, float]) -> str:
    """With enough digits to tell its ends apart."""
    low, high = bounds
    digits = next((n for n in range(4, 10) if figure(low, n) != figure(high, n)), 4)
    return f"95% interval {figure(low, digits)} to {figure(high, digits)}"


def percent(share: float) -> str:
    """Rounded, but never up to 100% or down to 0%."""
    if 0.999 < share < 1:
        return "over 99.9%"
    if 0 < share < 0.0001:
        return "under 0.01%"
    return f"{100 * share:,.0f}%" if share >= 1 else f"{100 * share:.3g}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[label(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def report(title: str, facts: Iterable[tuple[str, str]], *pictures: str | None) -> str:
    """A title, aligned facts, and blocks of text such as a grid or a table."""
    facts = list(facts)
    margin = max((len(name) for name, _ in facts), default=0) + 4
    lines = [label(title)]
    for name, fact in facts:
        first = f"  {name}".ljust(margin)
        lines += textwrap.wrap(
            label(fact), WIDTH, initial_indent=first, subsequent_indent=" " * margin
        )
    blocks = [textwrap.indent(picture, "  ") for picture in pictures if picture]
    return "\n\n".join(["\n".join(lines), *blocks])
