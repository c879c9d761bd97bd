"""Remote write in both versions, native histograms and OTLP, by the server's CPU time.

The peer takes only floats over remote write 1.0, so it gets each histogram as a classic one.
"""

import itertools
import math
import random
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from bench.load import START_SECONDS
from bench.servers import fresh, seconds_of
from bench.tables import Sheet
from harness import otlp, protobuf, remote_write
from harness.databases import Database, Varve, VictoriaMetrics
from harness.remote_write import Histogram, Series, series

INTERVAL_SECONDS = 15
STEPS = 1_440  # One request each.
HOSTS = 20
METRICS = 20
ROUTES = 5  # So a request has 2,000 floats, as Prometheus's do.
VALUE_SETS = 4
SCHEMA = 2
BUCKETS = range(-24, -4)
OBSERVATIONS = 30  # Of a histogram in a step.

Floats = Mapping[tuple[int, int, int], float]  # By host, metric and route.


@dataclass(frozen=True)
class Protocol:
    path: str
    headers: Mapping[str, str]
    encode: Callable[[Floats], bytes]  # At START_SECONDS.
    spell_time: Callable[[int], bytes]
    pack: Callable[[bytes], bytes] = bytes


def _labels(host: int, route: int) -> dict[str, str]:
    return {"job": "shop", "instance": f"host_{host:02}", "http_route": f"/items/{route}"}


def _as_series(floats: Floats) -> Iterator[Series]:
    for (host, metric, route), value in floats.items():
        name = f"pool_{metric}_used_bytes"
        labels = series(name, {}, **_labels(host, route)).labels
        yield Series(labels, {START_SECONDS: value}, metadata=(2, "What is in use.", "bytes"))


def _as_otlp(floats: Floats) -> otlp.Message:
    def gauge(host: int, metric: int) -> otlp.Message:
        points = (
            otlp.number(START_SECONDS, floats[host, metric, n], {"http.route": f"/items/{n}"})
            for n in range(ROUTES)
        )
        name = f"pool.{metric}.used"
        return otlp.metric(name, "gauge", *points, unit="By", description="What is in use.")

    def request(host: int) -> otlp.Message:
        resource = {"service.name": "shop", "service.instance.id": f"host_{host:02}"}
        return otlp.request(*(gauge(host, n) for n in range(METRICS)), resource=resource)

    return otlp.joined(*map(request, range(HOSTS)))


def _remote(headers: Mapping[str, str], encode: Callable[[Iterable[Series]], bytes]) -> Protocol:
    return Protocol(
        remote_write.PATH,
        headers,
        lambda floats: encode(_as_series(floats)),
        lambda seconds: protobuf.varint(2, seconds * 1000),
        remote_write.compressed,
    )


def _otlp(encoding: str, spell_nanos: Callable[[int], bytes]) -> Protocol:
    return Protocol(
        otlp.PATH,
        {"Content-Type": otlp.TYPES[encoding]},
        lambda floats: otlp.body(_as_otlp(floats), encoding),
        lambda seconds: spell_nanos(seconds * 10**9),
    )


VERSION_1 = _remote(remote_write.HEADERS, remote_write.message)
PROTOCOLS = {
    "remote write 1.0": VERSION_1,
    "remote write 2.0": _remote(remote_write.HEADERS_2, remote_write.message_2),
    "OTLP in protobuf": _otlp("protobuf", lambda nanos: protobuf.fixed(3, nanos)),
    "OTLP in JSON": _otlp("json", lambda nanos: b"%d" % nanos),
}


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    sheet = Sheet("protocols")
    steps = max(30, round(STEPS * scale))
    times = [START_SECONDS + step * INTERVAL_SECONDS for step in range(steps)]
    for name in filter(pattern.search, PROTOCOLS):
        _race_floats(sheet, name, times)
    if pattern.search(name := "native histograms, against classic ones"):
        _race_histograms(sheet, name, times)
    return sheet


def _cpu_seconds(database: Database, protocol: Protocol, messages: Iterable[bytes]) -> float:
    """From the first request until all is sealed."""
    before = database.cpu_seconds()
    with database.connect() as connection:
        for message in messages:
            body = protocol.pack(message)
            connection.request("POST", protocol.path, body, protocol.headers).checked()
    database.seal()
    return database.cpu_seconds() - before


def _race_floats(sheet: Sheet, name: str, times: list[int]) -> None:
    """Python is slow to encode, so a few requests come round again with other times."""
    protocol = PROTOCOLS[name]
    chance = random.Random(1)
    keys = list(itertools.product(range(HOSTS), range(METRICS), range(ROUTES)))
    sets = [{key: chance.randrange(10_000) / 4 for key in keys} for _ in range(VALUE_SETS)]
    encoded = list(map(protocol.encode, sets))
    total = sum(sum(floats.values()) for _, floats in zip(times, itertools.cycle(sets)))

    def measure(database: Database) -> float:
        messages = (
            message.replace(protocol.spell_time(START_SECONDS), protocol.spell_time(time))
            for time, message in zip(times, itertools.cycle(encoded))
        )
        seconds = _cpu_seconds(database, protocol, messages)
        query = 'sum(sum_over_time({__name__="pool_%d_used_bytes"}[1y]))'
        found = sum(database.vector(query % n, times[-1])["{}"] for n in range(METRICS))
        sheet.check(name, None if found == total else f"the total is {found}, not {total}")
        return seconds * 1e9 / (len(keys) * len(times))

    with fresh(Varve) as varve:
        ours = measure(varve)
    theirs = None
    if protocol is VERSION_1:
        with fresh(VictoriaMetrics) as peer:
            theirs = measure(peer)
    sheet.add(name, "CPU ns a sample", ours, theirs)


def _histories(steps: int) -> Iterator[list[Histogram]]:
    """At each step, the latencies that each route has had so far."""
    chance = random.Random(1)
    counts = [Counter(dict.fromkeys(BUCKETS, 0)) for _ in range(ROUTES)]
    sums = [0.0] * ROUTES
    for _ in range(steps):
        for route in range(ROUTES):
            for _ in range(chance.randrange(2 * OBSERVATIONS)):
                place = chance.triangular(BUCKETS[0] - 1, BUCKETS[-1])
                counts[route][math.ceil(place)] += 1
                sums[route] += _edge(place)
        yield [Histogram(dict(counts[n]), sums[n], schema=SCHEMA) for n in range(ROUTES)]


def _edge(index: float) -> float:
    return math.pow(2, index / 2**SCHEMA)


def _as_native(time: int, one: Histogram, labels: Mapping[str, str]) -> Iterator[Series]:
    yield series("latency", {time: one}, **labels)


def _as_classic(time: int, one: Histogram, labels: Mapping[str, str]) -> Iterator[Series]:
    reached = list(itertools.accumulate(one.positive.values()))
    for index, count in zip(BUCKETS, reached):
        yield series("latency_bucket", {time: count}, **labels, le=f"{_edge(index):.4g}")
    yield series("latency_bucket", {time: reached[-1]}, **labels, le="+Inf")
    yield series("latency_count", {time: reached[-1]}, **labels)
    yield series("latency_sum", {time: one.sum}, **labels)


def _race_histograms(sheet: Sheet, name: str, times: list[int]) -> None:
    """All hosts have the same figures, so that those are encoded once."""
    histories = list(_histories(len(times)))
    hosts = [b"host_%02d" % host for host in range(5 * HOSTS)]
    histograms = len(times) * len(hosts) * ROUTES
    observed = len(hosts) * sum(sum(one.positive.values()) for one in histories[-1])

    def measure(database: Database, is_native: bool) -> tuple[dict[str, float], float]:
        def message(time: int, routes: list[Histogram]) -> bytes:
            spell = _as_native if is_native else _as_classic
            parts = (spell(time, one, _labels(0, n)) for n, one in enumerate(routes))
            first = remote_write.message(itertools.chain(*parts))
            return b"".join(first.replace(hosts[0], host) for host in hosts)

        seconds = _cpu_seconds(database, VERSION_1, map(message, times, histories))
        database.merge()
        count = "histogram_count(sum(latency))" if is_native else "sum(latency_count)"
        found = database.vector(count, times[-1])["{}"]
        sheet.check(name, None if found == observed else f"the count is {found}, not {observed}")
        rates = "sum(rate(latency[5m]))" if is_native else "sum by (le) (rate(latency_bucket[5m]))"
        query = f"histogram_quantile(0.9, {rates})"
        waits = [
            seconds_of(lambda: database.graph(query, times[0], times[-1], 60)) for _ in range(5)
        ]
        quantile = database.vector(query, times[-1])["{}"]
        database.stop()
        return {
            "CPU ns a histogram": seconds * 1e9 / histograms,
            "disk, bytes a histogram": database.disk_bytes() / histograms,
            "quantile of summed rates, ms": 1000 * statistics.median(waits),
        }, quantile

    with fresh(Varve) as varve:
        ours, our_quantile = measure(varve, is_native=True)
    with fresh(VictoriaMetrics) as peer:
        theirs, their_quantile = measure(peer, is_native=False)
    for figure in ours:
        sheet.add(name, figure, ours[figure], theirs[figure])
    # They interpolate within a bucket in different ways, and the peer's window has one more sample.
    if not math.isclose(our_quantile, their_quantile, rel_tol=0.05):
        sheet.check(name, f"the quantiles are {our_quantile} and {their_quantile}")
