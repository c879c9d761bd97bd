"""Takes one server through one workload."""

import gzip
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import answers
from bench.load import Load, bodies_file, rewrite_bodies
from bench.queries import Query
from bench.servers import fresh, ingest_seconds, seconds_of
from bench.workloads import Workload
from harness.connection import Connection
from harness.databases import Database, Varve
from harness.paths import CACHE, NAB

IMPORT_ROUNDS = 5
# Between the queries that run during ingest, so that they watch the load and do not become it.
PAUSE_SECONDS = 0.005


@dataclass
class Race:
    """What both servers are measured on."""

    ingest_ns: float  # For each sample, as is the next.
    disk_bytes: float
    ingest_memory_mib: float  # The peak once all is sealed.
    memory_mib: float  # The peak once all is merged and queried too.
    query_ms: dict[str, float]
    answers: dict[str, Any]


@dataclass
class Liveness:
    """What Varve alone is measured on."""

    unsealed_query_ms: dict[str, float]
    p99_under_ingest_ms: float
    queries_under_ingest: int
    ready_after_kill_seconds: float
    ready_after_stop_seconds: float
    faults: list[str]


@dataclass
class Import:
    ingest_ns: float
    posted_ns: float
    faults: list[str]


@dataclass
class Bench:
    workload: Workload
    queries: list[Query]
    repeats: int

    @property
    def checks(self) -> list[Query]:
        return [check for query in self.queries for check in query.checks()]

    def race(self, database: Database) -> Race:
        """Requires a running, empty database, and stops it."""
        seconds = ingest_seconds(Load.of(self.workload.shape), database)
        ingest_memory = database.peak_memory_bytes()
        database.merge()
        query_ms = self._query_times(database)
        memory = database.peak_memory_bytes()
        given = self._answers(database)
        database.stop()
        return Race(
            ingest_ns=seconds * 1e9 / self.workload.samples,
            disk_bytes=database.disk_bytes() / self.workload.samples,
            ingest_memory_mib=ingest_memory / 2**20,
            memory_mib=memory / 2**20,
            query_ms=query_ms,
            answers=given,
        )

    def liveness(self, varve: Varve, sealed: Race) -> Liveness:
        """Loads a running, empty Varve without compacting it, and restarts it both ways."""
        waits_ms = self._load_while_querying(varve)
        faults = self._changed_answers(varve, sealed, "unsealed")
        unsealed_ms = self._query_times(varve)
        varve.kill()
        after_kill = varve.start()
        faults += self._changed_answers(varve, sealed, "after kill -9")
        varve.stop()
        after_stop = varve.start()
        faults += self._changed_answers(varve, sealed, "after a clean stop")
        p99_ms = sorted(waits_ms)[len(waits_ms) * 99 // 100]
        return Liveness(unsealed_ms, p99_ms, len(waits_ms), after_kill, after_stop, faults)

    def import_file(self, posted: Race) -> Import:
        """Gives the same lines as one file to `varve import`, and as bodies, in turn."""
        load = Load.of(self.workload.shape)
        imports, posts, faults = [], [], []
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            lines = Path(folder, "workload.lp")
            rewrite_bodies(bodies_file(self.workload.shape), lines, bytes)
            os.sync()  # Or the first loads would wait for the disk behind that file.
            for _ in range(min(self.repeats, IMPORT_ROUNDS)):
                with fresh(Varve) as varve:
                    seconds = seconds_of(lambda: varve.run("import", lines).checked())
                    imports.append(seconds + seconds_of(varve.seal))
                    faults = self._changed_answers(varve, posted, "imported")
                with fresh(Varve) as varve:
                    posts.append(ingest_seconds(load, varve))
        ns = (statistics.median(each) * 1e9 / self.workload.samples for each in (imports, posts))
        return Import(next(ns), next(ns), faults)

    def differences(self, ours: dict[str, Any], theirs: dict[str, Any], what: str) -> list[str]:
        return [
            f"{self.workload.name} {query.name}, {what}: {fault}"
            for query in self.checks
            if (fault := answers.difference(query.comparison, ours[query.name], theirs[query.name]))
        ]

    def _changed_answers(self, varve: Varve, sealed: Race, when: str) -> list[str]:
        return self.differences(self._answers(varve), sealed.answers, f"{when} against sealed")

    def _answers(self, database: Database) -> dict[str, Any]:
        given = {}
        for query in self.checks:
            asked = query.with_peer_windows() if isinstance(database, Varve) else query
            reply = database.request("GET", asked.target(self.workload.end_time(0)))
            given[query.name] = reply.checked().json()["data"]
        return given

    def _query_times(self, database: Database) -> dict[str, float]:
        ends = [self.workload.end_time(repeat + 1) for repeat in range(self.repeats)]
        return median_ms(database, self.queries, ends)

    def _load_while_querying(self, varve: Varve) -> list[float]:
        """Times the one-host query, over the newest data, for as long as the load lasts."""
        load = Load.of(self.workload.shape)
        waits_ms: list[float] = []
        with ThreadPoolExecutor(1) as pool, Connection(varve.port) as connection:
            sending = pool.submit(load.send, varve.port)
            while not (waits_ms and sending.done()):
                end = self.workload.end_time(0, load.share_written)
                waits_ms.append(_time_ms(connection, self.workload.queries[0], end))
                time.sleep(PAUSE_SECONDS)
            sending.result()
        return waits_ms


def nab_bytes_per_sample(database: Database) -> float:
    """Requires a running, empty database, and stops it."""
    lines = gzip.decompress(NAB.read_bytes())
    database.request("POST", "/write", lines).checked()
    database.seal()
    database.merge()
    database.stop()
    distinct = {(key, when) for key, _, when in map(bytes.split, lines.splitlines())}
    return database.disk_bytes() / len(distinct)


def median_ms(database: Database, queries: list[Query], ends: Sequence[float]) -> dict[str, float]:
    """Asks each query once for each end time."""
    with Connection(database.port) as connection:
        return {
            query.name: statistics.median(_time_ms(connection, query, end) for end in ends)
            for query in queries
        }


def _time_ms(connection: Connection, query: Query, end: float) -> float:
    request = connection.head("GET", query.target(end), 0, {})
    began = time.perf_counter()
    connection.socket.sendall(request)
    connection.read_reply().checked()
    return (time.perf_counter() - began) * 1000
