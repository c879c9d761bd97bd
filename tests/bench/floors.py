"""The least that a load or a query could cost, to measure Varve's distance from."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench.load import Load
from bench.measure import Bench
from harness.databases import Varve
from harness.paths import ROOT
from harness.service import Service

QUERY_FLOOR = ROOT / "build/query_floor"


class Sink(Service):
    """Takes bodies, and does nothing with them but perhaps sync them."""

    syncs = False

    def command(self) -> list[str | Path]:
        log = [self.folder / "sink.log"] if self.syncs else []
        return [sys.executable, Path(__file__).with_name("sink.py"), str(self.port), *log]


@dataclass
class Floors:
    receive_ns: float  # For each sample, as is the next.
    sync_ns: float
    round_trip_ms: float
    query_ms: dict[str, tuple[float, float]]  # To decode, and to print.

    @classmethod
    def of(cls, bench: Bench, varve: Varve) -> "Floors":
        """Requires that `varve` holds the workload, and is stopped."""
        query_ms = _query_floors(bench, varve.data)
        with varve:
            round_trip_ms = _round_trip_ms(varve)
        receive_ns, sync_ns = (_sink_ns(bench, varve.folder, syncs) for syncs in (False, True))
        return cls(receive_ns, sync_ns, round_trip_ms, query_ms)


def _query_floors(bench: Bench, data: Path) -> dict[str, tuple[float, float]]:
    queries = [query for query in bench.queries if not query.endpoint]
    end = bench.workload.end_time(1)
    lines = "".join(f"{end - query.span} {end} {query.step} {query.text}\n" for query in queries)
    output = subprocess.check_output([QUERY_FLOOR, data], input=lines, text=True)
    times = map(str.split, output.splitlines())
    return {q.name: (float(decode), float(show)) for q, (decode, show) in zip(queries, times)}


def _round_trip_ms(varve: Varve) -> float:
    waits = []
    with varve.connect() as connection:
        for _ in range(101):
            began = time.perf_counter()
            connection.request("GET", "/-/healthy").checked()
            waits.append(time.perf_counter() - began)
    return statistics.median(waits) * 1000


def _sink_ns(bench: Bench, folder: Path, syncs: bool) -> float:
    sink = Sink(folder / "sink")
    sink.syncs = syncs
    load = Load.of(bench.workload.shape)
    with sink:
        began = time.perf_counter()
        load.send(sink.port)
        return (time.perf_counter() - began) * 1e9 / bench.workload.samples
