"""OTLP's metrics, in both encodings, become the series that Prometheus would make of them."""

import gzip
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import otlp
from harness.access import token
from harness.databases import Varve
from harness.otlp import DELTA, PATH, TYPES, Message, metric, number, point, request
from harness.query_api import EVERYTHING

JSON = {"Content-Type": TYPES["json"]}
GOOD = metric("good", "gauge", number(1, 1.5))
CLASSIC: Message = {
    "count": 6,
    "sum": 9.5,
    "explicitBounds": [1e-5, 2.5],
    "bucketCounts": [1, 2, 3],
}
EXPONENTIAL: Message = {
    "count": 10,
    "sum": 7.5,
    "scale": 0,
    "zeroCount": 1,
    "zeroThreshold": 0.25,
    "positive": {"offset": -1, "bucketCounts": [2, 0, 3]},
    "negative": {"offset": 1, "bucketCounts": [4]},
}
SUMMARY: Message = {
    "count": 4,
    "sum": 8.0,
    "quantileValues": [{"value": 1}, {"quantile": 0.99, "value": 3}],
}
KINDS: dict[str, dict[str, Any]] = {
    "gauge": {"asDouble": 1},
    "counter": {"asInt": "1"},
    "histogram": CLASSIC,
    "exponentialHistogram": EXPONENTIAL,
    "summary": SUMMARY,
}


@pytest.fixture(params=list(TYPES))
def encoding(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def owner(tmp_path: Path) -> Iterator[Varve]:
    server = Varve(tmp_path)
    server.secret = "owner"
    confined = token("home", match='{db="home"}') + token("cpu", match='{__name__=~"cpu.*"}')
    server.configure(token("owner") + token("reader", "read") + confined)
    with server:
        yield server


def store(varve: Varve, message: Message, encoding: str) -> None:
    reply = otlp.send(varve, message, encoding)
    assert (reply.status, reply.body) == (200, b"{}" if encoding == "json" else b"")
    assert reply.headers["content-type"].startswith(TYPES[encoding])


def histogram_at(varve: Varve, query: str, time: float) -> Any:
    (only,) = varve.api("query", {"query": query, "time": time})["result"]
    return only["histogram"][1]


def test_each_kind_is_stored(varve: Varve, encoding: str) -> None:
    metrics = [
        metric("level", "gauge", number(1, -0.5, {"a": "x"}), number(1, -(2**62) - 1)),
        metric("sent", "counter", number(1, 3), unit="By", description="What was sent."),
        metric("queued", "sum", number(1, -2.0)),
        metric("wait", "histogram", point(1, **CLASSIC), unit="s"),
        metric("bare", "histogram", point(1, count=2)),
        metric("pause", "summary", point(1, **SUMMARY)),
        metric("size", "exponentialHistogram", point(1, **EXPONENTIAL)),
    ]
    store(varve, request(*metrics), encoding)
    for _ in varve.each_state():
        assert varve.vector('{__name__=~".+",__name__!="size"}', 1) == {
            'level{a="x"}': -0.5,
            "level": -(2**62),
            "sent_bytes_total": 3,
            "queued": -2,
            'wait_seconds_bucket{le="0.00001"}': 1,
            'wait_seconds_bucket{le="2.5"}': 3,
            'wait_seconds_bucket{le="+Inf"}': 6,
            "wait_seconds_count": 6,
            "wait_seconds_sum": 9.5,
            'bare_bucket{le="+Inf"}': 2,
            "bare_count": 2,
            'pause{quantile="0"}': 1,
            'pause{quantile="0.99"}': 3,
            "pause_count": 4,
            "pause_sum": 8,
        }
        assert varve.export('level{a=""}') == [f"level value={-(2**62) - 1}i 1000000000"]
        assert histogram_at(varve, "size", 1) == {
            "count": "10",
            "sum": "7.5",
            "buckets": [
                [1, "-4", "-2", "4"],
                [3, "-0.25", "0.25", "1"],
                [0, "0.5", "1", "2"],
                [0, "2", "4", "3"],
            ],
        }
    metadata = varve.api("metadata", {})
    assert metadata["sent_bytes_total"] == [
        {"type": "counter", "help": "What was sent.", "unit": "bytes"}
    ]
    types = [metadata[name][0]["type"] for name in ("queued", "wait_seconds", "pause", "size")]
    assert types == ["gauge", "histogram", "summary", "histogram"]


def test_deltas_are_stored_as_they_come(varve: Varve, encoding: str) -> None:
    """R7"""
    for time, value in ((10, 3), (20, 4)):
        jobs = metric("jobs", "counter", number(time, value), temporality=DELTA)
        sizes = metric(
            "size", "exponentialHistogram", point(time, **EXPONENTIAL), temporality=DELTA
        )
        store(varve, request(jobs, sizes), encoding)
    for _ in varve.each_state():
        assert varve.window("jobs[1m]", 20) == {"jobs": [(10, 3), (20, 4)]}
        assert varve.vector("sum_over_time(jobs[1m])", 20) == {"{}": 7}
        assert varve.vector("histogram_count(sum_over_time(size[1m]))", 20) == {"{}": 20}


def test_names_are_those_of_prometheus(varve: Varve, encoding: str) -> None:
    cases = [
        ("http.server.duration", "gauge", "ms", "http_server_duration_milliseconds"),
        ("a--b..c:d é", "gauge", "", "a_b_c:d"),
        ("2xx", "gauge", "", "_2xx"),
        ("cpu.use", "gauge", "1", "cpu_use_ratio"),
        ("spare", "sum", "1", "spare"),
        ("requests", "counter", "{request}", "requests_total"),
        ("total.io", "counter", "By", "io_bytes_total"),
        ("bytes.read", "counter", "By", "bytes_read_total"),
        ("link", "gauge", "By/s", "link_bytes_per_second"),
        ("drops", "gauge", "{packet}/m", "drops_per_minute"),
        ("heat", "gauge", "Cel", "heat_celsius"),
        ("full", "gauge", "%", "full_percent"),
        ("trip", "gauge", "nautical mile", "trip_nautical_mile"),
    ]
    metrics = [
        metric(name, kind, number(1, index), unit=unit)
        for index, (name, kind, unit, _) in enumerate(cases)
    ]
    store(varve, request(*metrics), encoding)
    assert varve.vector(EVERYTHING, 1) == {case[3]: index for index, case in enumerate(cases)}


def test_attributes_become_labels(varve: Varve, encoding: str) -> None:
    attributes = {
        "a_b": "second",
        "a.b": "first",
        "1st": True,
        "_own": -7,
        "größe": 0.5,
        "empty": "",
        "list": [1, 'q"', [False]],
        "map": {"k": 1.5},
        "text": 'é\n"\\😀',
        "__name__": "other",
    }
    store(varve, request(metric("m", "gauge", number(1, 1, attributes))), encoding)
    assert varve.api("series", {"match[]": EVERYTHING}) == [
        {
            "__name__": "m",
            "a_b": "first;second",
            "key_1st": "true",
            "key_own": "-7",
            "gr__e": "0.5",
            "list": '[1,"q\\"",[false]]',
            "map": '{"k":1.5}',
            "text": 'é\n"\\😀',
        }
    ]


def test_a_resource_gives_job_instance_and_target_info(varve: Varve, encoding: str) -> None:
    def sent_by(resource: otlp.Attributes, *times: int) -> Message:
        points = (number(time, 1, {"job": "own"}) for time in times)
        return request(metric("m", "gauge", *points), resource=resource)

    cart = {"service.namespace": "shop", "service.name": "cart", "service.instance.id": "7"}
    message = otlp.joined(
        sent_by(cart | {"host.name": "a"}, 10, 20, 1000),
        sent_by({"service.name": "plain"}, 10),
        sent_by({"host.name": "nameless"}, 10),
    )
    store(varve, message, encoding)
    assert set(varve.vector(EVERYTHING, 10)) == {
        'm{instance="7",job="shop/cart"}',
        'target_info{host_name="a",instance="7",job="shop/cart"}',
        'm{job="plain"}',
        'm{job="own"}',
    }
    joined = "m * on (job, instance) group_left (host_name) target_info"
    assert varve.vector(joined, 1000) == {'{host_name="a",instance="7",job="shop/cart"}': 1}


def test_a_point_without_a_recorded_value_ends_its_series(varve: Varve, encoding: str) -> None:
    def shape_of(fields: Message) -> Any:
        return {name: fields[name] for name in fields.keys() & {"explicitBounds", "quantileValues"}}

    metrics = [
        metric(kind, kind, point(10, **fields), point(20, flags=1, **shape_of(fields)))
        for kind, fields in KINDS.items()
    ]
    store(varve, request(*metrics), encoding)
    assert varve.vector(f"count({EVERYTHING})", 15) == {"{}": 12}
    assert varve.vector(f"count({EVERYTHING})", 25) == {}


def test_a_fine_scale_is_merged_down(varve: Varve, encoding: str) -> None:
    # The first ends at 2, and the others lie just past it.
    buckets = {"offset": 2**20 - 1, "bucketCounts": [1, 2, 3]}
    fine = point(1, count=6, sum=12.0, scale=20, positive=buckets)
    store(varve, request(metric("m", "exponentialHistogram", fine)), encoding)
    (value,) = (record["value"] for record in varve.records())
    assert (value["schema"], value["positive"]) == (8, [[256, "1", "5"]])


def test_bad_points_are_counted_and_explained_and_cost_no_other(
    varve: Varve, encoding: str
) -> None:
    def classic(**changes: Any) -> Message:
        return metric("m", "histogram", point(1, **CLASSIC | changes))

    def exponential(**changes: Any) -> Message:
        return metric("m", "exponentialHistogram", point(1, **EXPONENTIAL | changes))

    crowd = {f"a{n}": "x" for n in range(1000)}
    cases = [
        (metric("...", "gauge", number(1, 1)), "no letter or digit"),
        (metric("m", "sum", number(1, 1), temporality=0), "temporality"),
        (metric("m", "gauge", number(0, 1)), "time_unix_nano"),
        (metric("m", "gauge", number(1e10, 1)), "2262"),
        (metric("m", "gauge", point(1)), "no value"),
        (metric("m", "histogram", point(1, {"a": "\ud800"}, **CLASSIC)), "UTF-8"),
        (metric("m", "gauge", number(1, 1, {"a": "x" * 70_000})), "limit"),
        (metric("m", "gauge", number(1, 1, {"a.": "x", "a_": "y"} | crowd)), "limit of 1000"),
        (metric("m", "summary", point(1, crowd, **SUMMARY)), "limit of 1000"),
        (classic(bucketCounts=[6]), "2 bounds and 1 buckets"),
        (classic(explicitBounds=[2, 1]), "do not rise"),
        (classic(explicitBounds=["NaN"], bucketCounts=[3, 3]), "do not rise"),
        (classic(count=2), "its count is 2"),
        (exponential(count=11), "its count is 11, but its buckets hold 10, in 'm{}'"),
        (exponential(scale=-5), "scale"),
        (exponential(positive={"bucketCounts": [1] * 10_001}), "limit of 10000"),
    ]
    for bad, cause in cases:
        rejected, message = otlp.partial_success(
            otlp.send(varve, request(GOOD, bad, GOOD), encoding)
        )
        assert rejected == 1, cause
        assert message.startswith("2 points stored, 1 refused; point 2: ")
        assert cause in message
    assert varve.export() == ["good value=1.5 1000000000"]
    assert varve.metrics()['varve_write_refused_total{protocol="otlp"}'] == len(cases)


def test_a_target_info_that_cannot_be_stored_is_a_warning(varve: Varve, encoding: str) -> None:
    resource = {"service.name": "s", "command": "x" * 70_000}
    reply = otlp.send(varve, request(GOOD, resource=resource), encoding)
    rejected, message = otlp.partial_success(reply)
    assert (rejected, "target_info" in message) == (0, True)
    assert varve.vector(EVERYTHING, 1) == {'good{job="s"}': 1.5}


def test_exemplars_are_counted_and_cost_no_point(varve: Varve, encoding: str) -> None:
    metrics = [
        metric(kind, kind, point(1, exemplars=[{"asDouble": 1}] * 2, **fields))
        for kind, fields in KINDS.items()
        if kind != "summary"
    ]
    store(varve, request(*metrics), encoding)
    assert varve.vector(f"count({EVERYTHING})", 1) == {"{}": 8}
    assert varve.metrics()["varve_exemplars_skipped_total"] == 8


def test_gzip_and_a_database_are_taken(varve: Varve, encoding: str) -> None:
    headers = {"Content-Type": f"{TYPES[encoding]}; charset=utf-8", "Content-Encoding": "gzip"}
    body = gzip.compress(otlp.body(request(GOOD), encoding))
    assert varve.request("POST", f"{PATH}?db=lab", body, headers).status == 200
    store(varve, {}, encoding)
    assert varve.export() == ["good,db=lab value=1.5 1000000000"]


def test_two_descriptions_of_a_name_are_not_stored_in_turn(varve: Varve, encoding: str) -> None:
    """Senders repeat them in every request, and each change rewrites a file."""
    both = [request(metric("m", "gauge", number(1, 1), description=text)) for text in "ab"]
    store(varve, otlp.joined(*both), encoding)
    file = varve.data / "METADATA"
    before = file.stat()
    store(varve, otlp.joined(*both), encoding)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_broken_request_stores_nothing(varve: Varve, encoding: str) -> None:
    body = otlp.body(request(GOOD, GOOD), encoding)
    for size in (1, len(body) // 2, len(body) - 1):
        reply = varve.request("POST", PATH, body[:size], {"Content-Type": TYPES[encoding]})
        assert reply.status == 400
        assert reply.headers["content-type"].startswith(TYPES[encoding])
        assert encoding in otlp.failure(reply).lower()
    deep: object = 1
    for _ in range(70):
        deep = [deep]
    nested = metric("m", "gauge", number(1, 1, {"a": deep}))
    reply = otlp.send(varve, request(GOOD, nested), encoding)
    assert (reply.status, "nested" in otlp.failure(reply)) == (400, True)
    reply = varve.request("POST", PATH, body, {"Content-Type": "text/plain"})
    assert (reply.status, "Content-Type" in otlp.failure(reply)) == (415, True)
    assert (varve.export(), varve.api("metadata", {})) == ([], {})


def with_points(points: str) -> bytes:
    metrics = f'{{"name": "m", "gauge": {{"data_points": [{points}]}}}}'
    return f'{{"resourceMetrics": [{{"scope_metrics": [{{"metrics": [{metrics}]}}]}}]}}'.encode()


def test_json_may_be_spelled_in_any_way_that_protobuf_allows(varve: Varve) -> None:
    points = r"""
        {"timeUnixNano": 1e9, "asInt": 9007199254740993, "flags": null},
        {"time_unix_nano": "2000000000", "as_double": "-Infinity"},
        {"asDouble": "NaN", "later": {"a": [1, "]\"", {}, true]}, "timeUnixNano": 3000000000},
        {"timeUnixNano": "4000000000", "as\u0044ouble": -2.5E+1}"""
    assert varve.request("POST", PATH, with_points(points), JSON).body == b"{}"
    values = [value for _, value in varve.window("m[1m]", 4)["m"]]
    assert math.isnan(values.pop(2))
    assert values == [2**53, -math.inf, -25]
    assert varve.export(end=1) == ["m value=9007199254740993i 1000000000"]


def test_bad_json_is_refused_by_its_place(varve: Varve) -> None:
    for name, value in [
        ("asInt", 1.5),
        ("asInt", str(2**63)),
        ("timeUnixNano", -1),
        ("asDouble", "much"),
        ("asDouble", True),
        ("attributes", "a"),
    ]:
        reply = varve.request("POST", PATH, with_points("{}," + json.dumps({name: value})), JSON)
        assert reply.status == 400
        assert f".metrics[0].gauge.dataPoints[1].{name} must be" in otlp.failure(reply)
    for text in ['{"a":01}', '{"a":"\\x"}', '{"a":1,}', "{} {}", '{"a":' + "[" * 100_000]:
        assert varve.request("POST", PATH, text.encode(), JSON).status == 400, text[:20]


def test_tokens_apply(owner: Varve, encoding: str) -> None:
    for secret, status in ((None, 401), ("reader", 403), ("home", 403), ("cpu", 403)):
        reply = otlp.send(owner.using(secret), request(GOOD), encoding)
        assert (reply.status, "token" in otlp.failure(reply)) == (status, True)
    assert owner.export() == []

    # More than a reply lists, and each with several samples.
    foreign = [point(1, {"db": f"work{n}"}, **CLASSIC) for n in range(30)]
    mixed = metric("m", "histogram", *foreign, point(1, {"db": "home"}, **CLASSIC))
    reply = otlp.send(owner.using("home"), request(mixed), encoding)
    rejected, message = otlp.partial_success(reply)
    assert (rejected, message.startswith("1 point stored, 30 refused; point 1: ")) == (30, True)
    assert 'may write only {db="home"}' in message
    assert owner.api("label/db/values", {}) == ["home"]

    cpu = request(metric("cpu", "gauge", number(1, 1)), resource={"service.name": "s", "a": "b"})
    rejected, message = otlp.partial_success(otlp.send(owner.using("cpu"), cpu, encoding))
    assert (rejected, "target_info" in message) == (0, True)
    assert owner.vector('{job="s"}', 1) == {'cpu{job="s"}': 1}
