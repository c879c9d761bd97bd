"""Two years of a few servers: what tiers save on disk, and on a one-year dashboard."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bench import answers
from bench.answers import Comparison
from bench.load import Shape, stream
from bench.measure import median_ms
from bench.queries import Query
from harness.databases import Database, Varve

DAY = 86_400
YEAR = 365 * DAY
POLICY = """
[[policy]]
match = '{host=~".+"}'
raw = "7d"
tiers = [{ every = "1m", keep = "90d" }, { every = "1h", keep = "2y" }]
"""
GAUGES = ("cpu", "load", "celsius", "memory", "sessions")
COUNTERS = ("requests", "errors", "sent", "received", "busy_ms")


def _daily(name: str, text: str) -> Query:
    comparison = Comparison.RATE if "increase" in text else Comparison.VALUES
    return Query(name, text, YEAR, DAY, comparison)


def _of_each(function: str, fields: Sequence[str]) -> str:
    """Functions drop the metric's name, so a label has to keep the fields apart."""
    return " or ".join(
        f'label_replace({function}(node_{name}[1d]), "field", "{name}", "", "")' for name in fields
    )


_FEW = '{host=~"host_[01]"}'
QUERIES = [
    _daily("mean-all", _of_each("avg_over_time", GAUGES + COUNTERS)),
    _daily("mean-few", f"avg_over_time(node_cpu{_FEW}[1d])"),
    _daily("peak-all", _of_each("max_over_time", GAUGES + COUNTERS)),
    _daily("peak-few", f"max_over_time(node_load{_FEW}[1d])"),
    _daily("increase-all", _of_each("increase", COUNTERS)),
    _daily("increase-few", f"increase(node_requests{_FEW}[1d])"),
    _daily("selector-all", '{__name__=~"node_.+"}'),
    _daily("selector-few", f"node_memory{_FEW}"),
]


@dataclass
class Figures:
    disk_bytes: int
    query_ms: dict[str, float]
    answers: dict[str, Any]


@dataclass
class History:
    hosts: int
    interval_seconds: int
    queries: list[Query]
    repeats: int
    now: int = field(default_factory=lambda: int(time.time()))

    peer: Figures | None = None
    raw: Figures | None = None  # Varve's, with no policy.
    tiered: Figures | None = None
    faults: list[str] = field(default_factory=list)

    @classmethod
    def scaled(cls, factor: float, pattern: str, repeats: int) -> "History":
        """Always two years: a smaller scale has fewer hosts, and then fewer samples an hour."""
        hosts = max(2, round(5 * factor))
        interval = min(300, max(10, round(2 * hosts / factor)))
        return cls(hosts, interval, [q for q in QUERIES if re.search(pattern, q.name)], repeats)

    @property
    def steps(self) -> int:
        return 2 * YEAR // self.interval_seconds

    @property
    def samples(self) -> int:
        return self.hosts * len(GAUGES + COUNTERS) * self.steps

    def run(self, varve: Varve | None, peer: Database | None) -> None:
        """Requires running, empty databases, and stops them."""
        databases = [database for database in (varve, peer) if database]
        self._load(databases)
        for database in databases:
            database.seal()
            database.merge()
        if peer:
            self.peer = self._measure(peer)
        if not varve:
            return
        if self.peer:
            ours = self._answers(varve, self._with_peer_windows)
            self._compare(ours, self.peer.answers, None, "against the peer")
        self.raw = self._measure(varve)
        varve.configure(POLICY)
        varve.start()
        varve.compact()
        self.tiered = self._measure(varve)
        self._compare(self.tiered.answers, self.raw.answers, Comparison.VALUES, "tiers against raw")

    def _load(self, databases: Sequence[Database]) -> None:
        """The bodies depend on today's date, so they come straight from the generator."""
        start = self.now - self.steps * self.interval_seconds
        shape = Shape("history", self.hosts, self.steps, self.interval_seconds, start)
        stream(shape, [database.port for database in databases])

    def _midnight(self, days_ago: int) -> int:
        return (self.now // DAY - days_ago) * DAY

    def _measure(self, database: Database) -> Figures:
        ends = [self._midnight(repeat % 30 + 1) for repeat in range(self.repeats)]
        query_ms = median_ms(database, self.queries, ends)
        given = self._answers(database)
        database.stop()
        return Figures(database.disk_bytes(), query_ms, given)

    def _answers(
        self, database: Database, adapt: Callable[[Query], Query] = lambda query: query
    ) -> dict[str, Any]:
        targets = {query.name: adapt(query).target(self._midnight(0)) for query in self.queries}
        return {
            name: database.request("GET", target).checked().json()["data"]
            for name, target in targets.items()
        }

    def _with_peer_windows(self, query: Query) -> Query:
        """The peer's `increase` starts a sample earlier."""
        if query.comparison is not Comparison.RATE:
            return query
        return replace(query, text=query.text.replace("[1d]", f"[1d{self.interval_seconds}s]"))

    def _compare(
        self, ours: dict[str, Any], theirs: dict[str, Any], rule: Comparison | None, what: str
    ) -> None:
        for query in self.queries:
            name = query.name
            if fault := answers.difference(rule or query.comparison, ours[name], theirs[name]):
                self.faults.append(f"history {name}, {what}: {fault}")
