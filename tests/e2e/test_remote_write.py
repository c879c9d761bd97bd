"""A sender retries a 5xx without end and drops a 4xx for good, so each status must be right."""

import math
import struct
import time
from dataclasses import replace
from pathlib import Path

import pytest
import zstandard

from harness import remote_write
from harness.access import token
from harness.connection import Reply
from harness.databases import Varve
from harness.protobuf import double, nested, packed_varints, varint
from harness.remote_write import (
    HEADERS,
    HEADERS_2,
    PATH,
    STALE,
    Histogram,
    Series,
    compressed,
    message,
    message_2,
    series,
)

NAME = ("__name__", "m")
GOOD = message([series("m", {1: 1})])
SOUND = Histogram({0: 1, 1: 2}, sum=4)
either_version = pytest.mark.parametrize("version", [1, 2])


def send(varve: Varve, version: int, *all_series: Series) -> Reply:
    if version == 1:
        return varve.remote_write(*all_series)
    return varve.request("POST", PATH, remote_write.body_2(all_series), HEADERS_2)


def written(reply: Reply) -> list[int]:
    kinds = ("samples", "histograms", "exemplars")
    return [int(reply.headers[f"x-prometheus-remote-write-{kind}-written"]) for kind in kinds]


def test_a_repeated_label_is_refused_and_the_rest_is_stored(varve: Varve) -> None:
    """R1"""
    repeated = Series([NAME, ("a", "1"), ("a", "2")], {1: 1})
    reply = varve.remote_write(repeated, series("good", {1: 2}))
    assert reply.status == 400
    assert '"a"' in reply.text
    for _ in varve.each_state():
        assert varve.export() == ["good value=2 1000000000"]


def test_unsorted_and_empty_labels_name_the_same_series(varve: Varve) -> None:
    """R2"""
    untidy = Series([NAME, ("b", "2"), ("a", "1"), ("c", "")], {1: 1})
    assert varve.remote_write(untidy).status == 204
    assert varve.remote_write(series("m", {2: 2}, a="1", b="2")).status == 204
    for _ in varve.each_state():
        assert varve.window("m[1m]", 10) == {'m{a="1",b="2"}': [(1, 1), (2, 2)]}
        assert varve.api("labels", {}) == ["__name__", "a", "b"]


def test_old_and_resent_samples_are_accepted(varve: Varve) -> None:
    """R3"""
    now = int(time.time())
    last_year = now - 365 * 86400
    recent, old = series("m", {now: 1}), series("m", {last_year: 2})
    for request in ([recent], [old], [recent, old]):
        assert varve.remote_write(*request).status == 204
    for _ in varve.each_state():
        assert varve.window("m[2y]", now) == {"m": [(last_year, 2), (now, 1)]}


def test_a_stale_marker_ends_a_series_and_a_nan_does_not(varve: Varve) -> None:
    """R4"""
    assert varve.remote_write(series("m", {10: 1, 20: math.nan, 30: STALE})).status == 204
    for _ in varve.each_state():
        assert math.isnan(varve.vector("m", 25)["m"])
        assert varve.vector("m", 35) == {}
        assert [when for when, _ in varve.window("m[1m]", 35)["m"]] == [10, 20]


def test_every_one_of_many_labels_is_kept(varve: Varve) -> None:
    """R6"""
    common = {f"label_{number:02}": "x" for number in range(58)}
    pair = [series("m", {1: 1}, **common, last=last) for last in "ab"]
    assert varve.remote_write(*pair).status == 204
    for _ in varve.each_state():
        stored = varve.api("series", {"match[]": "m"})
        assert sorted(sorted(labels.items()) for labels in stored) == [one.labels for one in pair]


def test_a_nan_keeps_its_payload(varve: Varve) -> None:
    bits = 0xFFF8_0000_DEAD_BEEF
    assert varve.remote_write(series("m", {1: struct.pack("<Q", bits)})).status == 204
    for _ in varve.each_state():
        assert [int(record["bits"], 16) for record in varve.records()] == [bits]


def test_both_protocols_write_to_one_series(varve: Varve) -> None:
    assert varve.write("m,a=1 value=1 1\nm,a=1 value=2 2").status == 204
    assert varve.remote_write(series("m", {2: 20, 3: 30}, a="1")).status == 204
    for _ in varve.each_state():
        assert varve.window("m[1m]", 10) == {'m{a="1"}': [(1, 1), (2, 20), (3, 30)]}


def test_zstd_is_taken_as_vmagent_sends_it(varve: Varve) -> None:
    headers = {
        "Content-Type": "application/x-protobuf",
        "Content-Encoding": "zstd",
        "X-VictoriaMetrics-Remote-Write-Version": "1",
    }
    assert varve.request("POST", PATH, zstandard.compress(GOOD), headers).status == 204
    assert varve.vector("m", 1) == {"m": 1}


def test_metadata_is_kept(varve: Varve) -> None:
    counter = 1
    content = remote_write.metadata_message("sent_total", counter, "What was sent.", "bytes")
    assert varve.request("POST", PATH, compressed(content), HEADERS).status == 204
    for _ in varve.each_state():
        assert varve.api("metadata", {}) == {
            "sent_total": [{"type": "counter", "help": "What was sent.", "unit": "bytes"}]
        }


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (compressed(GOOD)[:-3], "snappy"),
        (GOOD, "snappy"),
        (compressed(GOOD + GOOD[:-3]), "protobuf"),
        (compressed(GOOD + b"\xff" * 11), "protobuf"),
    ],
    ids=["cut snappy", "not snappy", "cut protobuf", "endless varint"],
)
def test_a_broken_body_stores_nothing(varve: Varve, body: bytes, cause: str) -> None:
    reply = varve.request("POST", PATH, body, HEADERS)
    assert reply.status == 400
    assert cause in reply.text.lower()
    assert varve.export() == []


@pytest.mark.parametrize(
    "header",
    [{"Content-Encoding": "br"}, {"Content-Type": "application/x-protobuf;proto=other.Request"}],
)
def test_an_unknown_encoding_or_message_is_unsupported(
    varve: Varve, header: dict[str, str]
) -> None:
    assert varve.request("POST", PATH, compressed(GOOD), HEADERS | header).status == 415
    assert varve.export() == []


def test_version_2_is_stored_and_counted(varve: Varve) -> None:
    """R5"""
    three = [series("m", {1: 1, 2: 2}, a="m", b=""), series("n", {1: 3}, m="a")]
    reply = send(varve, 2, *three)
    assert (reply.status, written(reply)) == (204, [3, 0, 0])
    assert varve.remote_write(series("m", {3: 4}, a="m")).status == 204
    unknown = {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v3.Request"}
    body = remote_write.body_2([series("lost", {1: 1})])
    assert varve.request("POST", PATH, body, HEADERS_2 | unknown).status == 415
    for _ in varve.each_state():
        assert varve.window('{__name__=~".+"}[1m]', 10) == {
            'm{a="m"}': [(1, 1), (2, 2), (3, 4)],
            'n{m="a"}': [(1, 3)],
        }


def test_a_message_of_the_other_version_is_not_taken_for_an_empty_one(varve: Varve) -> None:
    for content, headers in ((GOOD, HEADERS_2), (message_2([series("m", {1: 1})]), HEADERS)):
        reply = varve.request("POST", PATH, compressed(content), headers)
        assert (reply.status, "Content-Type" in reply.text) == (400, True)
    assert varve.export() == []


def test_version_2_has_metadata_with_each_series(varve: Varve) -> None:
    described = {
        "sent_total": (1, "What was sent.", "bytes"),
        "wait_bucket": (3, "How long.", ""),
        "wait_count": (3, "How long.", ""),
    }
    all_series = [replace(series(name, {1: 1}), metadata=described[name]) for name in described]
    assert send(varve, 2, *all_series).status == 204
    assert send(varve, 2, replace(all_series[0], metadata=(0, "", ""))).status == 204
    assert varve.api("metadata", {}) == {
        "sent_total": [{"type": "counter", "help": "What was sent.", "unit": "bytes"}],
        "wait": [{"type": "histogram", "help": "How long.", "unit": ""}],
    }


def test_bad_symbols_cost_only_their_series(varve: Varve) -> None:
    good = message_2([series("m", {1: 1}, a="x" * 60_000)])
    for references, cause in (
        ([1, 9], "symbol"),
        ([1, 2, 3], "no value"),
        ([1, 2] + [3, 4] * 20, "limit of 1048576 bytes"),
        ([1, 2] + [3, 2] * 5000, "limit of 1000"),
    ):
        bad = nested(5, packed_varints(1, references) + nested(2, double(1, 2) + varint(2, 2000)))
        reply = varve.request("POST", PATH, compressed(good + bad), HEADERS_2)
        assert (reply.status, written(reply)) == (400, [1, 0, 0])
        assert reply.text.startswith("1 sample stored, 1 refused; series 2: ")
        assert cause in reply.text
    assert len(varve.export()) == 1


@either_version
def test_exemplars_are_counted_and_cost_no_sample(varve: Varve, version: int) -> None:
    reply = send(varve, version, replace(series("m", {1: 1}), exemplars=2))
    if version == 1:
        assert reply.status == 204
    else:
        assert (reply.status, written(reply)) == (400, [1, 0, 0])
        assert "exemplars are not stored" in reply.text
    assert varve.vector("m", 1) == {"m": 1}
    assert varve.metrics()["varve_exemplars_skipped_total"] == 2


@either_version
def test_histograms_are_stored_exactly(varve: Varve, version: int) -> None:
    big = 2**60 + 1
    samples: dict[float, remote_write.Value] = {
        1: Histogram({-2: big, -1: 0, 5: 3}, -1.5, {1: 2}, 4, zero_threshold=0.001, schema=3),
        2: Histogram({1: 0.25}, 0.1, zero_count=1.5, schema=-4, hint=remote_write.GAUGE_HINT),
        3: Histogram({0: 1, 2: 7}, 9, bounds=[-1, 0.5]),
        4: Histogram({1: 2.5}, 9, bounds=[1]),
        5: Histogram({9: 1, 10: 2, 11: 4}, schema=9),
        6: Histogram({}, STALE),
    }
    reply = send(varve, version, series("m", samples), series("n", {1: 1}))
    assert reply.status == 204
    assert version == 1 or written(reply) == [1, 6, 0]
    plain = {"counts": "int", "hint": "unknown", "sum": 9, "zero_count": "0", "zero_threshold": 0}
    floats = plain | {"counts": "float", "zero_count": 0}
    expected = [
        plain
        | {"schema": 3, "sum": -1.5, "count": str(big + 9), "negative": [[1, "2"]]}
        | {"zero_count": "4", "zero_threshold": 0.001, "positive": [[-2, str(big), "0"], [5, "3"]]},
        floats
        | {"schema": -4, "hint": "gauge", "sum": 0.1, "count": 1.75}
        | {"zero_count": 1.5, "positive": [[1, 0.25]]},
        plain
        | {"schema": -53, "count": "8", "bounds": [-1, 0.5], "positive": [[0, "1"], [2, "7"]]},
        floats | {"schema": -53, "count": 2.5, "bounds": [1], "positive": [[1, 2.5]]},
        plain | {"schema": 8, "sum": 0, "count": "7", "positive": [[5, "3", "4"]]},
        "stale",
    ]
    for _ in varve.each_state():
        assert [record["value"] for record in varve.records("m")] == expected
        assert varve.vector("histogram_count(m)", 3) == {"{}": 8}
        assert varve.vector("histogram_count(m)", 6) == {}


@either_version
def test_an_inconsistent_histogram_is_refused_by_name_and_costs_no_other(
    varve: Varve, version: int
) -> None:
    for bad, cause in (
        (replace(SOUND, count=4), "its count is 4, but its buckets hold 3"),
        (replace(SOUND, count=2, sum=math.nan), "its count is 2"),
        (Histogram({0: 2, 1: -1}), "negative"),
        (Histogram({0: 2.0, 1: -1.0}), "negative"),
        (replace(SOUND, schema=-5), "schema"),
        (replace(SOUND, schema=53), "schema"),
        (replace(SOUND, zero_threshold=-1), "zero threshold"),
        (Histogram({2**30: 1}), "range"),
        (Histogram(dict.fromkeys(range(10_001), 1)), "limit of 10000"),
        (Histogram(dict.fromkeys(range(30_000), 1.0)), "limit of 10000"),
        (replace(SOUND, bounds=[2, 1]), "must rise"),
        (replace(SOUND, bounds=[1, math.inf]), "+Inf"),
        (replace(SOUND, bounds=[]), "do not describe"),
        (replace(SOUND, bounds=[1], negative={0: 1}), "do not describe"),
        (replace(SOUND, bounds=[1], zero_count=1), "zero bucket"),
    ):
        culprit = series("bad", {1: bad, 2: SOUND}, a="b")
        reply = send(varve, version, series("m", {1: 1}), culprit, series("h", {1: SOUND}))
        assert reply.status == 400, cause
        assert reply.text.startswith("3 samples stored, 1 refused; series 2: ")
        assert cause in reply.text
        assert 'bad{a="b"}' in reply.text
        assert version == 1 or written(reply) == [1, 2, 0]
    stored = [(record["metric"]["__name__"], int(record["time"])) for record in varve.records()]
    assert stored == [("bad", 2 * 10**9), ("h", 10**9), ("m", 10**9)]


def test_the_written_counts_leave_out_what_labels_or_a_token_refuse(tmp_path: Path) -> None:
    varve = Varve(tmp_path)
    varve.secret = "home"
    varve.configure(token("home", match='{db="home",__name__!="secret"}'))
    samples: dict[float, remote_write.Value] = {1: 1, 2: SOUND, 3: SOUND}
    foreign = [series("m", samples, db=f"work{n}") for n in range(30)]
    foreign += [series("m", samples), series("secret", samples, db="home")]
    repeated = Series([NAME, ("a", "1"), ("a", "2"), ("db", "home")], samples)
    with varve:
        reply = send(varve, 2, *foreign)
        assert (reply.status, written(reply)) == (403, [0, 0, 0])
        reply = send(varve, 2, *foreign, repeated, series("m", samples, db="home"))
        assert (reply.status, written(reply)) == (400, [1, 2, 0])
        assert len(varve.records()) == 3
