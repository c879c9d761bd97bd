"""Encodes Prometheus remote write, 1.0 and 2.0."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import snappy

from harness.protobuf import double, nested, packed_doubles, packed_varints, varint, zigzag

PATH = "/api/v1/write"
HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
HEADERS_2 = HEADERS | {
    "Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request",
    "X-Prometheus-Remote-Write-Version": "2.0.0",
}
STALE = struct.pack("<Q", 0x7FF0000000000002)
CUSTOM_SCHEMA = -53
GAUGE_HINT = 3


@dataclass(frozen=True)
class Histogram:
    """A native histogram. It is sent with floats if any of its counts is one."""

    positive: Mapping[int, float]  # Counts by index. In schema 0, bucket i ends at 2**i.
    sum: float | bytes = 0.0
    negative: Mapping[int, float] = field(default_factory=dict)
    zero_count: float = 0
    zero_threshold: float = 0.0
    schema: int = 0
    bounds: Sequence[float] | None = None  # Custom ones, where bucket i ends at bounds[i].
    count: float | None = None  # By default that of all its buckets.
    hint: int = 0


# The bytes are the eight of a float whose every bit matters.
Value = float | bytes | Histogram
Metadata = tuple[int, str, str]  # The number of a type, help and a unit.


@dataclass(frozen=True)
class Series:
    labels: Sequence[tuple[str, str]]  # Sent in this order, repeats included.
    samples: Mapping[float, Value]  # By time in seconds.
    exemplars: int = 0
    metadata: Metadata | None = None  # Only 2.0 sends it with a series.


def series(name: str, samples: Mapping[float, Value], /, **labels: str) -> Series:
    return Series(sorted({"__name__": name, **labels}.items()), samples)


def message(all_series: Iterable[Series]) -> bytes:
    """A WriteRequest of 1.0. Several of them joined are one too."""
    fields = []
    for one in all_series:
        labels = b"".join(nested(1, nested(1, key) + nested(2, text)) for key, text in one.labels)
        fields.append(nested(1, labels + _samples(one, histogram_field=4, exemplar_field=3)))
    return b"".join(fields)


def message_2(all_series: Iterable[Series]) -> bytes:
    """A Request of 2.0."""
    symbols = {"": 0}

    def refer(text: str) -> int:
        return symbols.setdefault(text, len(symbols))

    fields = []
    for one in all_series:
        content = packed_varints(1, [refer(text) for label in one.labels for text in label])
        content += _samples(one, histogram_field=3, exemplar_field=4)
        if one.metadata:
            kind, description, unit = one.metadata
            content += nested(
                5, varint(1, kind) + varint(3, refer(description)) + varint(4, refer(unit))
            )
        fields.append(nested(5, content))
    return b"".join([*(nested(4, text) for text in symbols), *fields])


def metadata_message(name: str, kind: int, description: str, unit: str) -> bytes:
    return nested(3, varint(1, kind) + nested(2, name) + nested(4, description) + nested(5, unit))


def compressed(content: bytes) -> bytes:
    return bytes(snappy.compress(content))


def body(all_series: Iterable[Series]) -> bytes:
    return compressed(message(all_series))


def body_2(all_series: Iterable[Series]) -> bytes:
    return compressed(message_2(all_series))


def _samples(one: Series, histogram_field: int, exemplar_field: int) -> bytes:
    fields = []
    for seconds, value in one.samples.items():
        time_ms = round(seconds * 1000)
        if isinstance(value, Histogram):
            fields.append(nested(histogram_field, _histogram(value) + varint(15, time_ms)))
        else:
            fields.append(nested(2, double(1, value) + varint(2, time_ms)))
    return b"".join(fields) + nested(exemplar_field, double(2, 1) + varint(3, 1)) * one.exemplars


def _histogram(one: Histogram) -> bytes:
    count = one.count
    if count is None:
        count = sum([one.zero_count, *one.positive.values(), *one.negative.values()])
    has_floats = isinstance(count, float)
    if has_floats:
        content = double(2, count) + double(7, one.zero_count)
    else:
        content = varint(1, int(count)) + varint(6, int(one.zero_count))
    content += double(3, one.sum) + double(5, one.zero_threshold) + varint(14, one.hint)
    content += varint(4, zigzag(one.schema if one.bounds is None else CUSTOM_SCHEMA))
    content += _buckets(8, one.negative, has_floats) + _buckets(11, one.positive, has_floats)
    return content + packed_doubles(16, one.bounds or [])


def _buckets(span_field: int, buckets: Mapping[int, float], has_floats: bool) -> bytes:
    """The spans of one side, whose deltas and counts have the next two field numbers."""
    spans: list[list[int]] = []
    end = 0
    for index in sorted(buckets):
        if not spans or index != end:
            spans.append([index - end, 0])
        spans[-1][1] += 1
        end = index + 1
    content = b"".join(
        nested(span_field, varint(1, zigzag(gap)) + varint(2, length)) for gap, length in spans
    )
    counts = [buckets[index] for index in sorted(buckets)]
    if has_floats:
        return content + packed_doubles(span_field + 2, counts)
    deltas = [zigzag(int(count - before)) for before, count in zip([0, *counts], counts)]
    return content + packed_varints(span_field + 1, deltas)
