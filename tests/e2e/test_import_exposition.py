"""`varve import` of Prometheus's text format and of OpenMetrics."""

import gzip
import os
from pathlib import Path

import pytest

from harness.command import run
from harness.databases import Varve
from harness.query_api import EVERYTHING

T = 1_700_000_000
TEXT = f"""# HELP requests_total Requests.
# TYPE requests_total counter
requests_total{{path="a\\"b\\\\"}} 1 {T}000
requests_total{{path="a\\"b\\\\"}} 2.5 {T}250

{{"disk.io","mount point"="/größe"}} -Inf {T}000
"""
OPEN_METRICS = f"""# TYPE requests counter
requests_total{{path="a\\"b\\\\"}} 1 {T} # {{id="a"}} 1 {T}
requests_total{{path="a\\"b\\\\"}} 2.5 {T}.25
{{"disk.io","mount point"="/größe"}} -Inf 1.7e9
# EOF
"""


@pytest.mark.parametrize("text", [TEXT, OPEN_METRICS], ids=["text", "OpenMetrics"])
def test_both_formats_are_recognized_however_they_are_saved(varve: Varve, text: str) -> None:
    forms = {
        "plain": text.encode(),
        "packed": gzip.compress(text.encode()),
        "windows": ("\ufeff\n" + text).replace("\n", "\r\n").encode(),
        "unended": text.rstrip().encode(),
    }
    for name, content in forms.items():
        done = varve.run("import", "-", "--db", name, "--label", "a=b", stdin=content).checked()
        assert "Imported 3 samples" in done.err
        assert varve.window(f'{{db="{name}"}}[1m]', T + 1) == {
            f'requests_total{{a="b",db="{name}",path="a"b\\"}}': [(T, 1), (T + 0.25, 2.5)],
            f'disk.io{{a="b",db="{name}",mount point="/größe"}}': [(T, float("-inf"))],
        }


def test_open_metrics_keeps_nanoseconds(varve: Varve) -> None:
    varve.run("import", "-", stdin=f"m 1 {T}.123456789\n# EOF\n").checked()
    assert varve.export() == [f"m value=1 {T}123456789"]


def test_a_saved_page_takes_the_time_of_its_file(varve: Varve, tmp_path: Path) -> None:
    page = tmp_path / "node.prom"
    page.write_text("# TYPE load gauge\nload 0.5\n")
    os.utime(page, (T, T))
    assert "load" in run("import", "--dry-run", page).checked().out
    for _ in range(2):
        varve.run("import", page).checked()
    assert varve.window("load[100y]", 2 * T) == {"load": [(T, 0.5)]}


def test_bad_lines_are_told_and_the_rest_is_stored(varve: Varve, tmp_path: Path) -> None:
    good = [f'm{{n="{n}"}} 1 {T}000' for n in range(5)]
    bad = ["m one", 'm{a="b",a="c"} 1', 'm{a="\udcff"} 1']
    page = tmp_path / "page.txt"
    page.write_bytes("\n".join([good[0], *bad, *good[1:]]).encode(errors="surrogateescape"))
    done = varve.run("import", page)
    assert done.code != 0
    for line, cause in enumerate(
        ["expected a number", "the label 'a' is repeated", "the label"], 2
    ):
        assert f"page.txt:{line}: {cause}" in done.err
    assert len(varve.export()) == len(good)


def test_a_unit_in_doubt_stops_the_import_and_precision_settles_it(varve: Varve) -> None:
    def imported(line: str, *flags: str) -> tuple[bool, str]:
        done = varve.run("import", "-", *flags, stdin=line)
        return done.code == 0, done.err

    worked, said = imported(f"a 1 {T}", "--format", "prometheus")
    assert not worked and "unit is in doubt" in said
    worked, said = imported(f"a 1 {T}000", "--format", "openmetrics")
    assert not worked and "timestamp in seconds" in said
    worked, said = imported(f"a 1 {T}", "--precision", "us")
    assert not worked and "must be s or ms" in said
    assert varve.export() == []

    assert imported(f"b 1 {T}", "--format", "prometheus", "--precision", "s")[0]
    assert imported("c 1 5000", "--precision", "ms")[0]
    assert varve.window(f"{EVERYTHING}[100y]", T) == {"b": [(T, 1)], "c": [(5, 1)]}


def test_a_long_file_arrives_whole_and_its_last_line_wins(varve: Varve) -> None:
    lines = [f'm{{n="{n}"}} 1 {T + step}\n' for step in range(1000) for n in range(100)]
    varve.run("import", "-", stdin="".join([*lines, f'm{{n="0"}} 2 {T}\n# EOF\n'])).checked()
    assert varve.vector("sum(sum_over_time(m[1h]))", T + 1000) == {"{}": len(lines) + 1}
