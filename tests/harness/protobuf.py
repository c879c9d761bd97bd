"""Protobuf's wire format. Each writer takes a field's number and returns the whole field."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any


def nested(number: int, content: bytes | str) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return _bare(number << 3 | 2) + _bare(len(data)) + data


def varint(number: int, value: int) -> bytes:
    return _bare(number << 3) + _bare(value)


def fixed(number: int, value: int) -> bytes:
    return double(number, struct.pack("<Q", value % 2**64))


def double(number: int, value: float | bytes) -> bytes:
    bits = value if isinstance(value, bytes) else struct.pack("<d", value)
    return _bare(number << 3 | 1) + bits


def packed_varints(number: int, values: Iterable[int]) -> bytes:
    return _unless_empty(number, b"".join(map(_bare, values)))


def packed_fixed(number: int, values: Sequence[int]) -> bytes:
    return _unless_empty(number, struct.pack(f"<{len(values)}Q", *values))


def packed_doubles(number: int, values: Sequence[float]) -> bytes:
    return _unless_empty(number, struct.pack(f"<{len(values)}d", *values))


def zigzag(value: int) -> int:
    return value << 1 ^ value >> 63


def read(message: bytes) -> dict[int, Any]:
    """The fields of a message that has only varints and nested bytes, and repeats none."""
    fields: dict[int, Any] = {}
    while message:
        key, message = _take_varint(message)
        value, message = _take_varint(message)
        if key & 7 == 0:
            fields[key >> 3] = value
        else:
            fields[key >> 3], message = message[:value], message[value:]
    return fields


def _unless_empty(number: int, content: bytes) -> bytes:
    return nested(number, content) if content else b""


def _bare(value: int) -> bytes:
    rest, low = divmod(value % 2**64, 128)
    return bytes([low | 128]) + _bare(rest) if rest else bytes([low])


def _take_varint(data: bytes) -> tuple[int, bytes]:
    if data[0] < 128:
        return data[0], data[1:]
    high, rest = _take_varint(data[1:])
    return high << 7 | data[0] & 127, rest
