"""Encodes Prometheus remote write 1.0."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import snappy

PATH = "/api/v1/write"
HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
# A value is a float, or the eight bytes of one whose every bit matters.
Value = float | bytes
STALE = struct.pack("<Q", 0x7FF0000000000002)


@dataclass(frozen=True)
class Series:
    labels: Sequence[tuple[str, str]]  # Sent in this order, repeats included.
    samples: Mapping[float, Value]  # By time in seconds.


def series(name: str, samples: Mapping[float, Value], /, **labels: str) -> Series:
    return Series(sorted({"__name__": name, **labels}.items()), samples)


def message(all_series: Iterable[Series]) -> bytes:
    """A WriteRequest. Several of them joined are one too."""
    return b"".join(_field(1, _time_series(one)) for one in all_series)


def metadata_message(name: str, kind: int, description: str, unit: str) -> bytes:
    texts = _field(2, name.encode()) + _field(4, description.encode()) + _field(5, unit.encode())
    return _field(3, b"\x08" + _varint(kind) + texts)


def compressed(content: bytes) -> bytes:
    return bytes(snappy.compress(content))


def body(all_series: Iterable[Series]) -> bytes:
    return compressed(message(all_series))


def _time_series(one: Series) -> bytes:
    fields = [
        _field(1, _field(1, name.encode()) + _field(2, value.encode()))
        for name, value in one.labels
    ]
    for seconds, value in one.samples.items():
        bits = value if isinstance(value, bytes) else struct.pack("<d", value)
        fields.append(_field(2, b"\x09" + bits + b"\x10" + _varint(round(seconds * 1000))))
    return b"".join(fields)


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    rest, low = divmod(number % 2**64, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])
