"""Our figure beside its reference."""

from dataclasses import dataclass

from qlearn.views import text


@dataclass(frozen=True)
class Finding:
    """`within` is how precisely the reference is known: its last digit, or its noise."""

    quantity: str
    ours: float
    reference: float
    within: float = 1e-6
    key: str | None = None
    """A name under which JSON also gives our figure."""

    @property
    def agrees(self) -> bool:
        return bool(abs(self.ours - self.reference) <= self.within)


def report(title: str, findings: list[Finding]) -> str:
    rows = [["", "Ours", "Reference", ""]]
    for one in findings:
        margin = f" ± {text.figure(one.within, 2)}" if one.within > 1e-6 else ""
        figures = text.figure(one.ours, 6), text.figure(one.reference, 6) + margin
        rows.append([one.quantity, *figures, "" if one.agrees else "differs"])
    return text.report(title, [], text.table(rows))
