"""Continuous aggregates on the fleet: what they save a query, and what they cost."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from bench import answers
from bench.answers import Comparison
from bench.load import Load
from bench.measure import median_ms
from bench.queries import FLEET, HOUR, Query
from bench.servers import fresh, ingest_seconds
from bench.workloads import Workload
from harness.databases import Database, Varve, aggregate_table
from harness.remote_write import series

(QUANTILE,) = (query for query in FLEET if query.name == "histogram-quantile")
BY_NAME = replace(QUANTILE, name="by-name", text="job:http_request_duration_seconds:p95")
QUANTILE_TABLE = aggregate_table(BY_NAME.text, QUANTILE.text, f"{QUANTILE.step}s")

# Rules of the kind that node exporter's mixin and a service's dashboards have, each every minute.
RULES = {
    "instance:node_cpu_utilisation:rate5m": (
        '1 - avg without (cpu, mode) (rate(node_cpu_seconds_total{mode="idle"}[5m]))'
    ),
    "instance:node_num_cpu:sum": 'count without (cpu, mode) (node_cpu_seconds_total{mode="idle"})',
    "instance:node_load1_per_cpu:ratio": "node_load1 / instance:node_num_cpu:sum",
    "job_mode:node_cpu:rate5m": "sum by (job, mode) (rate(node_cpu_seconds_total[5m]))",
    "instance:node_memory_utilisation:ratio": (
        "1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes"
    ),
    "instance_device:node_disk_io_time:rate5m": "rate(node_disk_io_time_seconds_total[5m])",
    "instance:node_disk_written_bytes:rate5m": (
        "sum without (device) (rate(node_disk_written_bytes_total[5m]))"
    ),
    "instance:node_network_receive_bytes:rate5m": (
        "sum without (device) (rate(node_network_receive_bytes_total[5m]))"
    ),
    "instance:node_network_transmit_bytes:rate5m": (
        "sum without (device) (rate(node_network_transmit_bytes_total[5m]))"
    ),
    "instance:node_filesystem_avail:min_ratio": (
        "min by (instance) (node_filesystem_avail_bytes / node_filesystem_size_bytes)"
    ),
    "job:up:avg": "avg by (job) (up)",
    "job:process_cpu:rate5m": "sum by (job) (rate(process_cpu_seconds_total[5m]))",
    "job:process_resident_memory_bytes:max": "max by (job) (process_resident_memory_bytes)",
    "job:go_goroutines:max10m": "max by (job) (max_over_time(go_goroutines[10m]))",
    "job_code:http_requests:rate5m": "sum by (job, code) (rate(http_requests_total[5m]))",
    "job:http_errors:ratio_rate5m": (
        'sum by (job) (job_code:http_requests:rate5m{code=~"5.."})'
        " / sum by (job) (job_code:http_requests:rate5m)"
    ),
    "job:http_errors:increase1h": 'sum by (job) (increase(http_requests_total{code=~"5.."}[1h]))',
    "region_handler:http_requests:rate5m": (
        "sum by (region, handler) (rate(http_request_duration_seconds_count[5m]))"
    ),
    "job:http_request_duration_seconds:mean5m": (
        "sum by (job) (rate(http_request_duration_seconds_sum[5m]))"
        " / sum by (job) (rate(http_request_duration_seconds_count[5m]))"
    ),
}
TWENTY = QUANTILE_TABLE + "".join(aggregate_table(*rule, "1m") for rule in RULES.items())


@dataclass(frozen=True)
class Work:
    """Of the materializer."""

    steps: float
    samples: float
    ms: float

    @classmethod
    def of_compact(cls, varve: Varve, change: Callable[[], object]) -> "Work":
        """What it takes to catch up with `change`."""
        before = varve.metrics()
        change()
        varve.compact()
        after = varve.metrics()

        def rise(prefix: str) -> float:
            return sum(after[key] - before.get(key, 0) for key in after if key.startswith(prefix))

        return cls(
            steps=rise("varve_aggregate_steps_computed_total"),
            samples=rise("varve_aggregate_samples_read_total"),
            ms=rise('varve_background_busy_seconds_total{task="materialize"}') * 1000,
        )


@dataclass
class Aggregates:
    workload: Workload
    repeats: int

    peer_ms: float | None = None
    raw_ms: float | None = None  # Varve's, before the query is an aggregate.
    query_ms: dict[str, float] = field(default_factory=dict)
    ingest_ns: dict[bool, float] = field(default_factory=dict)  # By whether aggregates are kept.
    backfill: Work | None = None
    late_sample: Work | None = None
    faults: list[str] = field(default_factory=list)
    _peer_answers: dict[str, Any] = field(default_factory=dict)

    def run_peer(self, peer: Database) -> None:
        """Requires a running, empty database."""
        self._ingest(peer)
        peer.merge()
        self.peer_ms = self._median_ms(peer, QUANTILE)
        self._peer_answers = {check.name: self._ask(peer, check) for check in QUANTILE.checks()}

    def run_queries(self, varve: Varve) -> None:
        """Requires a running, empty database, and any run of the peer to come first."""
        varve.restart_with("")
        self._ingest(varve)
        self.raw_ms = self._median_ms(varve, QUANTILE)
        for check in QUANTILE.checks() if self._peer_answers else []:
            ours = self._ask(varve, check.with_peer_windows())
            self._compare(check.comparison, ours, self._peer_answers[check.name], "the peer")

        self.backfill = Work.of_compact(varve, lambda: varve.reload(QUANTILE_TABLE).checked())
        self.query_ms = {query.name: self._median_ms(varve, query) for query in (QUANTILE, BY_NAME)}
        before = self._check_stored(varve, "after the backfill")
        self.late_sample = Work.of_compact(varve, lambda: self._write_late(varve))
        if self._check_stored(varve, "after a late sample") == before:
            self.faults.append("aggregates: the late sample changed nothing")

    def run_ingest(self) -> None:
        """Alternates, so that a slow spell of the machine falls on both sides."""
        times: dict[bool, list[float]] = {False: [], True: []}
        for _ in range((self.repeats + 1) // 2):
            for kept in times:
                with fresh(Varve) as varve:
                    varve.restart_with(TWENTY if kept else "")
                    times[kept].append(self._ingest(varve))
                    self._check_kept_up(varve)
        self.ingest_ns = {kept: statistics.median(all_ns) for kept, all_ns in times.items()}

    def _ingest(self, database: Database) -> float:
        """Nanoseconds for each sample."""
        return ingest_seconds(Load.of(self.workload.shape), database) * 1e9 / self.workload.samples

    def _end(self, repeat: int = 0) -> float:
        """On the aggregate's grid."""
        return (self.workload.end_time(0) // QUANTILE.step - repeat % 30) * QUANTILE.step

    def _median_ms(self, database: Database, query: Query) -> float:
        ends = [self._end(repeat + 1) for repeat in range(self.repeats)]
        return median_ms(database, [query], ends)[query.name]

    def _ask(self, database: Database, query: Query, more: str = "") -> Any:
        return database.request("GET", query.target(self._end()) + more).checked().json()["data"]

    def _write_late(self, varve: Varve) -> None:
        """Just after a stored sample, and far higher, so that it shows in the answer."""
        buckets = {"match[]": 'http_request_duration_seconds_bucket{le="+Inf"}'}
        labels = varve.api("series", buckets)[0]
        late = series(labels.pop("__name__"), {self._end() - HOUR / 2 + 0.001: 1e9}, **labels)
        varve.remote_write(late).checked()

    def _check_stored(self, varve: Varve, when: str) -> Any:
        """Both ways of reading must give the answer from raw data, which is returned."""
        raw = self._ask(varve, QUANTILE, "&aggregates=off")
        for query in (QUANTILE, BY_NAME):
            given = self._ask(varve, query, "&stats=all")
            self._compare(Comparison.VALUES, raw, given, f"{query.name} {when}")
            sources = given["stats"]["sources"]
            if not any(source.get("storedSteps") for source in sources):
                self.faults.append(f"aggregates: {query.name} {when} read only {sources}")
        return raw

    def _check_kept_up(self, varve: Varve) -> None:
        for status in varve.api("status/aggregates", {}):
            name, query = status["name"], replace(QUANTILE, text=status["query"], step=60)
            if status["health"] != "ok" or not status["stepsComputed"]:
                self.faults.append(f"aggregates: {name} was not kept up: {status}")
            end = self._end() // 60 * 60
            raw, stored = (
                varve.request("GET", asked.target(end) + "&aggregates=off").checked().json()["data"]
                for asked in (query, replace(query, text=name))
            )
            self._compare(Comparison.VALUES, raw, stored, name)

    def _compare(self, rule: Comparison, raw: Any, other: Any, what: str) -> None:
        if fault := answers.difference(rule, raw, other):
            self.faults.append(f"aggregates, raw data against {what}: {fault}")
