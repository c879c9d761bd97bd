"""Ingest as untidy senders and backfills do it."""

import gzip
import re
import select
import socket
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from bench import answers
from bench.answers import Comparison
from bench.load import START_SECONDS, Load, Shape, bodies_file, rewrite_bodies
from bench.servers import ingest_seconds, on_each
from bench.tables import Sheet
from harness.connection import Connection
from harness.databases import Database, Varve

TEN_YEARS = 3650 * 86_400
SIZES = {"small": 0.01, "large": 1.0}


def _backfill(kind: str) -> Shape:
    return Shape(kind, 100, 5_000, TEN_YEARS // 5_000, START_SECONDS - TEN_YEARS)


PATTERNS = {
    "plain": Shape("plain", 2_000, 250, 10),
    "gzip": Shape("plain", 2_000, 250, 10),
    "tags and fields in changing order": Shape("reordered", 2_000, 250, 10),
    "sparse fields": Shape("sparse", 2_000, 250, 10),
    "200 fields a line": Shape("200-fields", 200, 250, 10),
    "strings": Shape("strings", 2_000, 250, 10),
    "series that churn": Shape("churn", 2_000, 250, 10),
    "backfill, series by series": _backfill("by-series"),
    "backfill, newest first": _backfill("newest-first"),
    "backfill, shuffled": _backfill("shuffled"),
}


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    sheet = Sheet("writes")
    for name, shape in PATTERNS.items():
        for size, factor in SIZES.items() if pattern.search(name) else ():
            sources = max(1, round(shape.sources * factor * scale))
            _race_pattern(sheet, f"{name}, {size}", replace(shape, sources=sources))
    for clients in (1, 8, 200):
        if pattern.search(name := f"one line a request, {clients} at once"):
            _race_single_lines(sheet, name, clients, max(clients, round(4_000 * scale)))
    return sheet


def _total(database: Database, shape: Shape) -> Any:
    window = shape.steps * shape.interval_seconds
    query = f"sum by (region) (sum_over_time(m_field0[{window}s]))"
    return database.api("query", {"query": query, "time": shape.end_seconds + 1})


def _race_pattern(sheet: Sheet, name: str, shape: Shape) -> None:
    def measure(database: Database) -> tuple[float, Any]:
        load = Load.of(shape)
        if name.startswith("gzip"):
            packed = database.folder / "bodies"
            rewrite_bodies(bodies_file(shape), packed, _framed_gzip)
            load = Load(packed, "/write", {"Content-Encoding": "gzip"})
        seconds = ingest_seconds(load, database)
        return seconds * 1e9 / (shape.sources * shape.steps), _total(database, shape)

    (our_ns, our_total), (their_ns, their_total) = on_each(measure)
    sheet.add(name, "ns a line", our_ns, their_ns)
    sheet.check(name, answers.difference(Comparison.VALUES, our_total, their_total))


def _framed_gzip(body: bytes) -> bytes:
    packed = gzip.compress(body, 1)
    return b"%d\n%s" % (len(packed), packed)


def _race_single_lines(sheet: Sheet, name: str, clients: int, requests: int) -> None:
    shape = Shape("plain", clients, requests * min(clients, 8) // clients, 10)
    lines = shape.sources * shape.steps

    def measure(database: Database) -> tuple[float, float, Any]:
        seconds = _send_single_lines(database.port, shape)
        in_sync = 0.0
        if isinstance(database, Varve):
            in_sync = database.metrics()["varve_log_sync_duration_seconds_sum"] / seconds
        database.seal()
        return seconds * 1e6 / lines, in_sync, _total(database, shape)

    (our_us, in_sync, our_total), (their_us, _, their_total) = on_each(measure)
    sheet.add(name, "µs a line", our_us, their_us, None if clients == 1 else 1)
    sheet.add(name, "share of the time in sync", in_sync, None)
    sheet.check(name, answers.difference(Comparison.VALUES, our_total, their_total))


def _send_single_lines(port: int, shape: Shape) -> float:
    """Each source has a connection, and waits for each reply. One thread drives them all."""
    with ExitStack() as stack, select.epoll() as replies:
        unsent: dict[int, tuple[socket.socket, list[bytes]]] = {}
        for source in range(shape.sources):
            connection = stack.enter_context(Connection(port))
            key = f"m,host=host_{source},region=region_{source % 7}"
            times = range(shape.end_seconds, shape.start_seconds - 1, -shape.interval_seconds)
            lines = (f"{key} field0={when % 97} {when}000000000".encode() for when in times)
            requests = [connection.head("POST", "/write", len(line), {}) + line for line in lines]
            unsent[connection.socket.fileno()] = connection.socket, requests
            replies.register(connection.socket, select.EPOLLIN)

        began = time.perf_counter()
        for client, requests in unsent.values():
            client.send(requests.pop())
        while unsent:
            for descriptor, _ in replies.poll():
                client, requests = unsent[descriptor]
                if not (reply := client.recv(4096)).startswith(b"HTTP/1.1 204"):
                    raise RuntimeError(f"a line was refused: {reply!r}")
                if requests:
                    client.send(requests.pop())
                else:
                    del unsent[descriptor]
        seconds = time.perf_counter() - began
    return seconds
