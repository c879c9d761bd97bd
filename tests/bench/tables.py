"""Prints figures in columns."""

from dataclasses import dataclass, field


def versus(ours: float | None, theirs: float | None, target: float | None) -> list[str]:
    """Varve's cost, the peer's, their ratio, and the least that it should be."""
    ratio = theirs / ours if ours and theirs else None
    goal = f"{target:g}{verdict(ratio >= target)}" if ratio and target else "-"
    return [figure(ours), figure(theirs), figure(ratio), goal]


def at_most(value: float, limit: float) -> list[str]:
    return [figure(value), f"{limit:g}{verdict(value <= limit)}"]


def verdict(met: bool) -> str:
    return "   ok" if met else " MISS"


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """The first two columns are words, and the rest figures."""
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    print()
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = [
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        ]
        print("  ".join(cells), flush=True)


@dataclass
class Sheet:
    """Cases in which Varve should cost no more than the peer, and the answers that were wrong."""

    title: str
    rows: list[list[str]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def add(
        self, case: str, measure: str, ours: float, theirs: float | None, target: float | None = 1
    ) -> None:
        self.rows.append([case, measure, *versus(ours, theirs, target)])

    def check(self, case: str, fault: str | None) -> None:
        if fault:
            self.faults.append(f"{self.title}, {case}: {fault}")

    def print(self) -> None:
        print_table([self.title, "measure", "Varve", "peer", "ratio", "target"], self.rows)
