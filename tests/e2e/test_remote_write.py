"""A sender retries a 5xx without end and drops a 4xx for good, so each status must be right."""

import math
import struct
import time

import pytest
import zstandard

from harness import remote_write
from harness.databases import Varve
from harness.remote_write import HEADERS, PATH, STALE, Series, compressed, message, series

NAME = ("__name__", "m")
GOOD = message([series("m", {1: 1})])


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
