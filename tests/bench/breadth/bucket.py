"""Queries through an object store, warm and cold, beside the same server on its own disk."""

import re
import tempfile
from pathlib import Path
from statistics import geometric_mean

from bench.answers import difference
from bench.load import Load
from bench.measure import median_ms
from bench.queries import Query
from bench.tables import Sheet, at_most, figure, print_table
from bench.workloads import Workload, workload_named
from harness.cluster import Cluster, Store
from harness.databases import Varve
from harness.paths import CACHE

MAX_WARM_RATIO = 1.5
REPEATS = 11
HEADER = ["bucket", "query", "local ms", "warm ms", "ratio", "most", "cold ms", "requests", "KiB"]
TRAFFIC = ("varve_store_requests_total", "varve_store_received_bytes_total")


def _cold(reader: Varve, query: Query, end: float) -> list[str]:
    """Milliseconds, requests and KiB. A start empties both caches."""
    reader.crash_and_start()
    before = reader.metrics()
    ms = median_ms(reader, [query], [end])[query.name]
    requests, received = (reader.metrics()[name] - before[name] for name in TRAFFIC)
    return [figure(ms), f"{requests:.0f}", f"{received / 1024:.0f}"]


def _measure(workload: Workload, queries: list[Query], folder: Path, sheet: Sheet) -> None:
    ends = [workload.end_time(repeat) for repeat in range(REPEATS)]
    load = Load.of(workload.shape)
    with (
        Varve(folder / "alone") as alone,
        Store(folder / "store") as store,
        Cluster(folder, store.url_of("bench")) as cluster,
    ):
        load.send(alone.port)
        alone.compact()
        load.send(cluster.a.port)
        cluster.compact()
        for role, varve in (("writer", cluster.a), ("maintainer", cluster.maintainer)):
            case = f"{workload.name}, the {role}'s"
            sheet.add(
                f"{case} CPU", "ns a sample", varve.cpu_seconds() * 1e9 / workload.samples, None
            )
            sheet.add(f"{case} memory", "MiB", varve.peak_memory_bytes() / 2**20, None)
        sent = sum(varve.metrics()["varve_store_sent_bytes_total"] for varve in cluster.nodes)
        sheet.add(f"{workload.name}, uploaded", "bytes a sample", sent / workload.samples, None)

        rows, ratios = [], []
        for query in queries:
            cold = _cold(cluster.reader, query, ends[0])
            both = (alone, cluster.reader)
            local, warm = (median_ms(varve, [query], ends)[query.name] for varve in both)
            ratios.append(warm / local)
            ratio = at_most(ratios[-1], MAX_WARM_RATIO)
            rows.append([workload.name, query.name, figure(local), figure(warm), *ratio, *cold])
            ours, theirs = (v.request("GET", query.target(ends[0])).json()["data"] for v in both)
            sheet.check(query.name, difference(query.comparison, ours, theirs))
        mean = at_most(geometric_mean(ratios or [1]), MAX_WARM_RATIO)
        print_table(HEADER, [*rows, [workload.name, "geometric mean", "-", "-", *mean, *"---"]])

        # The same samples again, of which the last stay on the writer.
        load.send(alone.port)
        unsealed = median_ms(alone, queries, ends)
        load.send(cluster.a.port)
        for name, ms in median_ms(cluster.reader, queries, ends).items():
            sheet.add(
                f"{workload.name} {name}, not all uploaded",
                "times local",
                ms / unsealed[name],
                None,
            )


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    sheet = Sheet("bucket")
    for name in ("cpu", "fleet-wide"):
        workload = workload_named(name, scale)
        queries = [query for query in workload.queries if pattern.search(query.name)]
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            _measure(workload, queries, Path(folder), sheet)
    return sheet
