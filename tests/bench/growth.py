"""How cost grows with the data, and falls with cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bench.load import Load, stream
from bench.measure import median_ms
from bench.servers import fresh, ingest_seconds
from bench.tables import at_most, figure, print_table
from bench.workloads import Workload, workload_named
from harness.databases import Varve

INGEST_GROWTH = 1.3
HEAVY_QUERIES = ("hourly-means", "quantile")


def _query_ms(varve: Varve, workload: Workload, *names: str) -> dict[str, float]:
    chosen = [query for query in workload.queries if query.name in names]
    return median_ms(varve, chosen, [workload.end_time(repeat) for repeat in range(11)])


def _costs(workload: Workload) -> dict[str, float]:
    """The generator shares the cores, so ingest is counted in the server's processor time."""
    with fresh(Varve) as varve:
        stream(workload.shape, [varve.port])
        varve.seal()
        costs = {"ingest, processor ns a sample": varve.cpu_seconds() * 1e9 / workload.samples}
        costs["one-host query, ms"] = _query_ms(varve, workload, "one-host")["one-host"]
        costs["peak memory, MiB"] = varve.peak_memory_bytes() / 2**20
        varve.stop()
        costs["start, ms"] = 1000 * varve.start()
    return costs


def print_growth_with_data(scale: float) -> None:
    usual = workload_named("cpu", scale)
    base = _costs(usual)
    rows = []
    for name, grown in (
        ("ten times as long", replace(usual, steps=10 * usual.steps)),
        ("ten times the hosts", replace(usual, sources=10 * usual.sources)),
    ):
        for measure, cost in _costs(grown).items():
            factor = cost / base[measure]
            cells = at_most(factor, INGEST_GROWTH) if "ingest" in measure else [figure(factor), "-"]
            rows.append([name, measure, figure(base[measure]), figure(cost), *cells])
    print_table(["growth of cpu", "measure", "usual", "grown", "times", "at most"], rows)


@contextmanager
def _confined_to(cores: int) -> Iterator[None]:
    """The driver too, or it would have a core to itself in one case and not in the other."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def print_growth_with_cores(scale: float) -> None:
    workload = workload_named("cpu", scale)
    load = Load.of(workload.shape)
    costs = []
    for cores in (1, 2):
        with _confined_to(cores), fresh(Varve) as varve:
            ingest = {"ingest, ns a sample": ingest_seconds(load, varve) * 1e9 / workload.samples}
            query_ms = _query_ms(varve, workload, *HEAVY_QUERIES)
            costs.append(ingest | {f"{name}, ms": ms for name, ms in query_ms.items()})
    one, two = costs
    rows = [
        ["cpu", name, *map(figure, (one[name], two[name], one[name] / two[name]))] for name in one
    ]
    print_table(["workload", "measure", "one core", "two cores", "times as fast"], rows)
