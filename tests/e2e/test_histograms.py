"""Native histograms, through every stage of a sample's life."""

import json
import math
import random
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from harness.databases import Varve, aggregate_table

HOUR = 3600
# A round hour two days ago.
T0 = int(time.time()) // HOUR * HOUR - 48 * HOUR
MINUTES = '[[policy]]\nraw = "1d"\ntiers = [{ every = "1m", keep = "30d" }]\n'


def histogram(counts: list[int], total: float = 1.5, /, **more: object) -> dict[str, Any]:
    """Its buckets end at 1, 2, 4 and so on."""
    return {
        "schema": 0,
        "counts": "int",
        "hint": "unknown",
        "sum": total,
        "count": str(sum(counts)),
        "zero_count": "0",
        "zero_threshold": 0,
        "positive": [[0, *map(str, counts)]],
        **more,
    }


def records(name: str, samples: Mapping[int, object], **labels: str) -> list[dict[str, Any]]:
    """Times count from T0."""
    return [
        {
            "metric": {"__name__": name, **labels},
            "time": str((T0 + at) * 10**9),
            "type": "histogram" if isinstance(value, dict) else "float",
            "value": value,
        }
        for at, value in samples.items()
    ]


def store(varve: Varve, lines: list[dict[str, Any]]) -> None:
    varve.run("import", stdin="".join(json.dumps(line) + "\n" for line in lines)).checked()


def stored(varve: Varve, selector: str) -> list[Any]:
    return sorted(varve.records(selector), key=lambda record: int(record["time"]))


def answer(varve: Varve, query: str, at: int) -> tuple[float, float, dict[float, float]]:
    """The count, the sum, and the buckets by their upper bounds."""
    [series] = varve.api("query", {"query": query, "time": T0 + at})["result"]
    found = series["histogram"][1]
    buckets = {float(upper): float(count) for _, _, upper, count in found.get("buckets", [])}
    return float(found["count"]), float(found["sum"]), buckets


def counter(seed: int) -> dict[int, object]:
    """Every two seconds for ten minutes, with resets and buckets that come and go."""
    rng = random.Random(seed)
    counts = [1]
    samples: dict[int, object] = {}
    for at in range(2, 601, 2):
        counts = [1] if rng.random() < 0.02 else [n + rng.randrange(5) for n in counts]
        counts += [1] * (rng.random() < 0.1)
        samples[at] = histogram(counts, sum(counts) * 0.1)
    return samples


def test_every_kind_comes_back_bit_for_bit_beside_floats(varve: Varve) -> None:
    floats = {"counts": "float", "count": 3.75, "zero_count": 0.25, "zero_threshold": 1e-128}
    lines = records(
        "h",
        {
            1: histogram([2**62 + 1, 0, 5]),
            2: 7.5,
            3: histogram([], -0.0, **floats, positive=[[-3, 1.5], [9, 0.5]], negative=[[2, 1.5]]),
            4: histogram([1, 2, 3], schema=-53, bounds=[-0.5, 0.1], hint="gauge"),
            5: histogram([4], schema=8, sum="0x7ff8000000000123", hint="reset"),
        },
    )
    store(varve, lines)
    for _ in varve.each_state():
        assert stored(varve, "h") == lines
        assert answer(varve, "h", 4) == (6, 1.5, {-0.5: 1, 0.1: 2, math.inf: 3})
        assert varve.vector("h", T0 + 2) == {"h": 7.5}


def test_no_float_passes_for_a_histogram(varve: Varve) -> None:
    lines = [{**records("f", {1: "NaN"})[0], "bits": "0x7ff4000000001000"}]
    store(varve, lines + records("f", {2: histogram([1])}))
    for _ in varve.each_state():
        assert stored(varve, "f")[:1] == lines
        assert math.isnan(varve.vector("f", T0 + 1)["f"])
        assert varve.vector("histogram_count(f)", T0 + 1) == {}


def test_overwrites_and_deletes(varve: Varve) -> None:
    store(varve, records("h", {1: histogram([1]), 2: histogram([2]), 3: 3.5, 4: histogram([4])}))
    varve.compact()
    later = records("h", {1: histogram([5, 6]), 2: 2.5, 3: histogram([7])})
    store(varve, later)
    parameters = {"match[]": "h", "start": T0 + 4}
    varve.post_form("/api/v1/admin/tsdb/delete_series", parameters).checked()
    for _ in varve.each_state():
        assert stored(varve, "h") == later


def test_tiers_give_what_the_raw_data_gave_and_can_be_moved(varve: Varve, tmp_path: Path) -> None:
    varve.restart_with(MINUTES)
    store(varve, records("h", counter(1)))
    functions = ["rate", "increase", "sum_over_time", "avg_over_time", "last_over_time"]
    asked = [(f"{name}(h[3m])", at) for name in functions for at in (180, 420, 600)] + [("h", 300)]
    raw = [answer(varve, *question) for question in asked]

    def check(server: Varve) -> None:
        assert {record["type"] for record in server.records("h")} == {"bucket"}
        for question, expected in zip(asked, raw, strict=True):
            for found, part in zip(answer(server, *question), expected, strict=True):
                assert found == pytest.approx(part, rel=1e-12), question

    varve.compact()
    check(varve)
    with Varve(tmp_path / "other") as other:
        other.run("import", stdin=varve.run("export").checked().out).checked()
        check(other)


def test_an_aggregate_stores_histograms_and_follows_late_ones(varve: Varve) -> None:
    query = "sum(increase(h[2m]))"
    varve.restart_with(aggregate_table("a", query, "1m"))
    store(varve, records("h", counter(1), job="a"))
    varve.compact()
    before = answer(varve, "a", 300)
    store(varve, records("h", counter(2), job="b"))
    expected = answer(varve, 'sum(increase(h{job!=""}[2m]))', 300)
    assert expected[0] > before[0] > 0
    for _ in varve.each_state():
        assert answer(varve, "a", 300) == answer(varve, query, 300) == expected


def test_an_inconsistent_one_is_a_bad_line(varve: Varve) -> None:
    lines = records("h", {1: histogram([1, 2], count="2"), 2: histogram([1])})
    run = varve.run("import", stdin="".join(json.dumps(line) + "\n" for line in lines))
    assert run.code == 3
    assert ":1: " in run.err and "count" in run.err
    assert stored(varve, "h") == lines[1:]
