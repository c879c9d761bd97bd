"""Builds OTLP's metric requests as its JSON spells them, and encodes those either way."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from harness import protobuf
from harness.connection import Reply
from harness.protobuf import double, fixed, nested, varint
from harness.service import Service

PATH = "/api/v1/otlp/v1/metrics"
TYPES = {"protobuf": "application/x-protobuf", "json": "application/json"}
DELTA, CUMULATIVE = 1, 2

Message = dict[str, Any]
Attributes = Mapping[str, object]


def point(seconds: float, attributes: Attributes | None = None, **fields: object) -> Message:
    time = str(round(seconds * 1000) * 10**6)
    return {"timeUnixNano": time, "attributes": _pairs(attributes or {}), **fields}


def number(seconds: float, value: float, attributes: Attributes | None = None) -> Message:
    field: Message = {"asInt": str(value)} if isinstance(value, int) else {"asDouble": value}
    return point(seconds, attributes) | field


def metric(
    name: str,
    kind: str,
    *points: Message,
    unit: str = "",
    description: str = "",
    temporality: int = CUMULATIVE,
) -> Message:
    """`kind` is the name of a field of Metric, or "counter" for a monotonic sum."""
    data: Message = {"dataPoints": list(points)}
    if kind not in ("gauge", "summary"):
        data["aggregationTemporality"] = temporality
    if kind == "counter":
        kind, data["isMonotonic"] = "sum", True
    return {"name": name, "unit": unit, "description": description, kind: data}


def request(*metrics: Message, resource: Attributes | None = None) -> Message:
    scope = {"scope": {"name": "tests"}, "metrics": list(metrics)}
    own = {"attributes": _pairs(resource or {})}
    return {"resourceMetrics": [{"resource": own, "scopeMetrics": [scope]}]}


def joined(*requests: Message) -> Message:
    return {"resourceMetrics": [each for one in requests for each in one["resourceMetrics"]]}


def body(message: Message, encoding: str) -> bytes:
    if encoding == "json":
        return json.dumps(message, separators=(",", ":")).encode()
    return _encode(message, _REQUEST)


def send(server: Service, message: Message, encoding: str) -> Reply:
    return server.request("POST", PATH, body(message, encoding), {"Content-Type": TYPES[encoding]})


def partial_success(reply: Reply) -> tuple[int, str]:
    """The points that a successful reply rejects, and its message."""
    if reply.checked().headers["content-type"].startswith(TYPES["json"]):
        partial = reply.json().get("partialSuccess", {})
        return int(partial.get("rejectedDataPoints", 0)), partial.get("errorMessage", "")
    fields = protobuf.read(protobuf.read(reply.body).get(1, b""))
    return fields.get(1, 0), fields.get(2, b"").decode()


def failure(reply: Reply) -> str:
    """The message of the Status that a failure's body is."""
    if reply.headers["content-type"].startswith(TYPES["json"]):
        return str(reply.json()["message"])
    return str(protobuf.read(reply.body)[2].decode())


def _pairs(attributes: Attributes) -> list[Message]:
    return [{"key": key, "value": _any_value(value)} for key, value in attributes.items()]


def _any_value(value: object) -> Message:
    if isinstance(value, list):
        return {"arrayValue": {"values": [_any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _pairs(value)}}
    names = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {names[type(value)]: value}


# What writes each field of a message, by its name in JSON.
Schema = dict[str, Callable[[Any], bytes]]


def _encode(message: Message, schema: Schema) -> bytes:
    return b"".join(schema[name](value) for name, value in message.items())


def _one(field: int, schema: Schema) -> Callable[[Message], bytes]:
    return lambda message: nested(field, _encode(message, schema))


def _many(field: int, schema: Schema) -> Callable[[list[Message]], bytes]:
    return lambda messages: b"".join(map(_one(field, schema), messages))


def _scalar(
    write: Callable[[int, Any], bytes], field: int, convert: Callable[[Any], Any] = int
) -> Callable[[Any], bytes]:
    return lambda value: write(field, convert(value))


def _text(field: int) -> Callable[[str], bytes]:
    return lambda text: nested(field, text.encode(errors="surrogatepass"))


def _data(field: int, points: Schema) -> Callable[[Message], bytes]:
    flags = {"aggregationTemporality": _scalar(varint, 2), "isMonotonic": _scalar(varint, 3)}
    return _one(
        field, {"dataPoints": _many(1, {"timeUnixNano": _scalar(fixed, 3), **points})} | flags
    )


_VALUE: Schema = {
    "stringValue": _text(1),
    "boolValue": _scalar(varint, 2),
    "intValue": _scalar(varint, 3),
    "doubleValue": _scalar(double, 4, float),
}
_PAIR: Schema = {"key": _text(1), "value": _one(2, _VALUE)}
_VALUE["arrayValue"] = _one(5, {"values": _many(1, _VALUE)})
_VALUE["kvlistValue"] = _one(6, {"values": _many(1, _PAIR)})
_EXEMPLAR: Schema = {"asDouble": _scalar(double, 3, float)}
_TOTALS: Schema = {"count": _scalar(fixed, 4), "sum": _scalar(double, 5, float)}
_NUMBER: Schema = {
    "attributes": _many(7, _PAIR),
    "asDouble": _scalar(double, 4, float),
    "asInt": _scalar(fixed, 6),
    "exemplars": _many(5, _EXEMPLAR),
    "flags": _scalar(varint, 8),
}
_HISTOGRAM: Schema = _TOTALS | {
    "attributes": _many(9, _PAIR),
    "bucketCounts": _scalar(protobuf.packed_fixed, 6, list),
    "explicitBounds": _scalar(protobuf.packed_doubles, 7, lambda all: list(map(float, all))),
    "exemplars": _many(8, _EXEMPLAR),
    "flags": _scalar(varint, 10),
}
_BUCKETS: Schema = {
    "offset": _scalar(varint, 1, protobuf.zigzag),
    "bucketCounts": _scalar(protobuf.packed_varints, 2, list),
}
_EXPONENTIAL: Schema = _TOTALS | {
    "attributes": _many(1, _PAIR),
    "scale": _scalar(varint, 6, protobuf.zigzag),
    "zeroCount": _scalar(fixed, 7),
    "positive": _one(8, _BUCKETS),
    "negative": _one(9, _BUCKETS),
    "flags": _scalar(varint, 10),
    "exemplars": _many(11, _EXEMPLAR),
    "zeroThreshold": _scalar(double, 14, float),
}
_QUANTILE: Schema = {"quantile": _scalar(double, 1, float), "value": _scalar(double, 2, float)}
_SUMMARY: Schema = _TOTALS | {
    "attributes": _many(7, _PAIR),
    "quantileValues": _many(6, _QUANTILE),
    "flags": _scalar(varint, 8),
}
_METRIC: Schema = {
    "name": _text(1),
    "description": _text(2),
    "unit": _text(3),
    "gauge": _data(5, _NUMBER),
    "sum": _data(7, _NUMBER),
    "histogram": _data(9, _HISTOGRAM),
    "exponentialHistogram": _data(10, _EXPONENTIAL),
    "summary": _data(11, _SUMMARY),
}
_RESOURCE_METRICS: Schema = {
    "resource": _one(1, {"attributes": _many(1, _PAIR)}),
    "scopeMetrics": _many(2, {"scope": _one(1, {"name": _text(1)}), "metrics": _many(2, _METRIC)}),
}
_REQUEST: Schema = {"resourceMetrics": _many(1, _RESOURCE_METRICS)}
