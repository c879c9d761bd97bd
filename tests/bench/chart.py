"""Draws how many times better than the peer Varve was, as an SVG for light and dark pages."""

from collections.abc import Mapping
from pathlib import Path

PANEL_WIDTH = 200
NAME_WIDTH = 84
ROW_HEIGHT = 26
TOP = 52
LONGEST_BAR = PANEL_WIDTH - 64
STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-weight:600}"
    ".note{fill:#59636e}rect{fill:#2f81f7}line{stroke:#1f2328;stroke-dasharray:2 3}"
    "@media (prefers-color-scheme:dark){text{fill:#e6edf3}.note{fill:#9198a1}line{stroke:#e6edf3}}"
)


def draw(ratios: Mapping[str, Mapping[str, float]], path: Path) -> None:
    """`ratios` has a panel for each measure, and in each a bar for each workload."""
    workloads = list(next(iter(ratios.values())))
    bottom = TOP + ROW_HEIGHT * len(workloads)
    marks = [_text(0, 16, "Times better than VictoriaMetrics, which is the dotted line", "note")]
    marks += [_text(0, TOP + ROW_HEIGHT * row + 16, name) for row, name in enumerate(workloads)]
    for panel, (measure, bars) in enumerate(ratios.items()):
        left = NAME_WIDTH + panel * PANEL_WIDTH
        unit = LONGEST_BAR / max(1, *bars.values())
        marks.append(_text(left, TOP - 8, measure, "title"))
        for row, workload in enumerate(workloads):
            top, length = TOP + ROW_HEIGHT * row, unit * bars[workload]
            marks.append(f'<rect x="{left}" y="{top + 3}" width="{length:.1f}" height="17"/>')
            marks.append(_text(left + max(length, unit) + 6, top + 16, f"{bars[workload]:.1f}×"))
        peer = f"{left + unit:.1f}"
        marks.append(f'<line x1="{peer}" x2="{peer}" y1="{TOP}" y2="{bottom}"/>')
    size = f"0 0 {NAME_WIDTH + PANEL_WIDTH * len(ratios)} {bottom + 4}"
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}">'
    path.write_text("\n".join([opening, f"<style>{STYLE}</style>", *marks, "</svg>\n"]))


def _text(x: float, y: float, words: str, kind: str = "plain") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{words}</text>'
