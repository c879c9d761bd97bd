"""Real series come back bit for bit."""

import gzip
from collections.abc import Iterable

import pytest

from harness.databases import Varve
from harness.paths import NAB
from harness.query_api import EVERYTHING, spell

pytestmark = pytest.mark.shared

YEAR_2016 = 1_451_606_400

Samples = dict[tuple[str, int], str]  # A float in hexadecimal, by series and nanosecond.


def parse(lines: Iterable[str]) -> Samples:
    """Enough for this file, which has one float a line and no escapes. The last repeat wins."""
    samples = {}
    for key, field, time in map(str.split, lines):
        name, value = field.split("=")
        samples[f"{key} {name}", int(time)] = float(value).hex()
    return samples


def series_of(key_and_field: str) -> str:
    key, field = key_and_field.split()
    measurement, *tags = key.split(",")
    name = measurement if field == "value" else f"{measurement}_{field}"
    return spell({"__name__": name, **dict(tag.split("=") for tag in tags)})


def test_every_value_returns_by_export_and_by_promql_in_every_state(varve: Varve) -> None:
    lines = gzip.decompress(NAB.read_bytes()).decode().splitlines()
    written = parse(lines)
    assert (len(lines), len(written)) == (321_206, 321_206 - 49)
    names = {key: series_of(key) for key in {key for key, _ in written}}
    by_name = {(names[key], time // 10**9): value for (key, time), value in written.items()}

    reply = varve.request("POST", "/write", NAB.read_bytes(), {"Content-Encoding": "gzip"})
    assert reply.status == 204

    for _ in varve.each_state():
        exported = varve.export()
        assert len(exported) == len(written)
        assert parse(exported).items() ^ written.items() == set()
        queried = [
            ((name, time), value.hex())
            for name, points in varve.window(f"{EVERYTHING}[10y]", YEAR_2016).items()
            for time, value in points
        ]
        assert len(queried) == len(written)
        assert by_name.items() ^ queried == set()
