"""Prints measurements beside their targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench.aggregates import BY_NAME, QUANTILE, Aggregates
from bench.floors import Floors
from bench.history import History
from bench.measure import Bench, Import, Liveness, Race
from bench.tables import at_most, figure, print_table, verdict, versus

AGGREGATE_SPEEDUP = 20
AGGREGATE_INGEST_SLOWDOWN = 1.1
# The steps that a sample reaches read two windows of 5 minutes: 3% of the fleet's history.
LATE_SAMPLE_SHARE = 0.05
HISTORY_DISK_SHARE = 0.25
HISTORY_SPEEDUP = 20
IMPORT_SLOWDOWN = 1.2
NAB_BYTES = 1.40
P99_UNDER_INGEST_MS = 20
READY_SECONDS = 2
UNSEALED_SLOWDOWN = 2
# A query that takes the peer longer than this must be twice as fast; any other, as fast.
SLOW_QUERY_MS = 5


@dataclass
class Outcome:
    bench: Bench
    varve: Race | None = None
    peer: Race | None = None
    liveness: Liveness | None = None
    imported: Import | None = None
    floors: Floors | None = None


def print_queries(outcome: Outcome) -> None:
    rows = []
    for query in outcome.bench.queries:
        ours = outcome.varve.query_ms[query.name] if outcome.varve else None
        theirs = outcome.peer.query_ms[query.name] if outcome.peer else None
        target = 2 if theirs and theirs > SLOW_QUERY_MS else 1
        unsealed = "-"
        if outcome.liveness and ours:
            unsealed_ms = outcome.liveness.unsealed_query_ms[query.name]
            unsealed = figure(unsealed_ms) + verdict(unsealed_ms <= ours * UNSEALED_SLOWDOWN)
        rows.append([query.name, query.comparison.value, *versus(ours, theirs, target), unsealed])
    title = f"{outcome.bench.workload.name}: query, ms"
    print_table([title, "compared by", "Varve", "peer", "ratio", "target", "unsealed"], rows)


def print_floors(outcome: Outcome) -> None:
    if not (floors := outcome.floors) or not outcome.varve:
        return
    name, ours = outcome.bench.workload.name, outcome.varve
    rows = [
        [name, floor, figure(ns), figure(ours.ingest_ns), figure(ours.ingest_ns / ns)]
        for floor, ns in (("receive", floors.receive_ns), ("receive and sync", floors.sync_ns))
    ]
    print_table(["workload", "ingest floor, ns a sample", "floor", "Varve", "times"], rows)

    rows = []
    for query, (decode, show) in floors.query_ms.items():
        parts, whole = (floors.round_trip_ms, decode, show), ours.query_ms[query]
        rows.append([name, query, *map(figure, (*parts, whole, whole / sum(parts)))])
    header = ["workload", "query floor, ms", "round trip", "decode", "print", "Varve", "times"]
    print_table(header, rows)


def print_aggregates(run: Aggregates) -> None:
    rows = []
    for name, way in ((QUANTILE.name, "automatic"), (BY_NAME.name, "by name")):
        cells = versus(run.query_ms.get(name), run.peer_ms, AGGREGATE_SPEEDUP)
        rows.append([QUANTILE.name, way, *cells, figure(run.raw_ms)])
    header = ["aggregates: query, ms", "read", "Varve", "peer", "ratio", "target", "from raw data"]
    print_table(header, rows)
    if not (run.backfill and run.late_sample):
        return

    plain, kept = run.ingest_ns[False], run.ingest_ns[True]
    slowdown = at_most(kept / plain, AGGREGATE_INGEST_SLOWDOWN)
    print_table(
        ["workload", "measure", "no aggregates", "20 aggregates", "ratio", "at most"],
        [["aggregates", "ingest, ns a sample", figure(plain), figure(kept), *slowdown]],
    )

    whole, late = run.backfill, run.late_sample
    rows = [
        ["aggregates", measure, f"{all:,.0f}", f"{part:,.0f}", *at_most(part / all, limit)]
        for measure, all, part, limit in (
            ("steps computed", whole.steps, late.steps, LATE_SAMPLE_SHARE),
            ("samples read", whole.samples, late.samples, LATE_SAMPLE_SHARE),
        )
    ]
    times = (whole.ms, late.ms, late.ms / whole.ms)
    rows.append(["aggregates", "time, ms", *map(figure, times), "-"])
    print_table(["workload", "measure", "backfill", "one late sample", "share", "at most"], rows)


def print_history(history: History) -> None:
    runs = (history.tiered, history.peer, history.raw)
    rows = []
    for query in history.queries:
        tiered, peer, raw = (run.query_ms[query.name] if run else None for run in runs)
        cells = versus(tiered, peer, HISTORY_SPEEDUP)
        rows.append([query.name, query.comparison.value, *cells, figure(raw)])
    header = ["history: query, ms", "compared by", "Varve", "peer", "ratio", "target", "no policy"]
    print_table(header, rows)

    tiered, peer, raw = (run.disk_bytes / 2**20 if run else None for run in runs)
    share = at_most(tiered / raw, HISTORY_DISK_SHARE) if tiered and raw else ["-", "-"]
    print_table(
        ["workload", "measure", "peer", "no policy", "Varve", "share", "at most"],
        [["history", "disk, MiB", *map(figure, (peer, raw, tiered)), *share]],
    )


def print_summary(outcomes: Sequence[Outcome], nab: dict[str, float]) -> None:
    rows = [row for outcome in outcomes for row in _race_rows(outcome)]
    if nab:
        sizes = versus(nab.get("varve"), nab.get("peer"), None)
        rows.append(["nab", "disk, bytes a sample", *sizes])
    print_table(["workload", "measure", "Varve", "peer", "ratio", "target"], rows)

    rows = [row for outcome in outcomes for row in _import_rows(outcome) + _liveness_rows(outcome)]
    if "varve" in nab:
        rows.append(["nab", "disk, bytes a sample", *at_most(nab["varve"], NAB_BYTES)])
    print_table(["workload", "measure", "Varve", "at most"], rows)


def _race_rows(outcome: Outcome) -> list[list[str]]:
    workload = outcome.bench.workload

    def row(measure: str, read: Callable[[Race], float], target: float | None) -> list[str]:
        ours, theirs = (read(race) if race else None for race in (outcome.varve, outcome.peer))
        return [workload.name, measure, *versus(ours, theirs, target)]

    rows = [
        row("ingest, ns a sample", lambda race: race.ingest_ns, workload.targets.ingest),
        row("peak memory, MiB", lambda race: race.memory_mib, workload.targets.memory),
        row("  before queries", lambda race: race.ingest_memory_mib, None),
        row("disk, bytes a sample", lambda race: race.disk_bytes, workload.targets.disk),
    ]
    if outcome.bench.queries:
        rows.append(row("queries, geometric mean, ms", _mean_ms, workload.targets.queries))
    return rows


def _import_rows(outcome: Outcome) -> list[list[str]]:
    if not outcome.imported or not outcome.varve:
        return []
    measure = f"varve import over HTTP's time ({figure(outcome.imported.ingest_ns)} ns a sample)"
    slowdown = outcome.imported.ingest_ns / outcome.imported.posted_ns
    return [[outcome.bench.workload.name, measure, *at_most(slowdown, IMPORT_SLOWDOWN)]]


def _liveness_rows(outcome: Outcome) -> list[list[str]]:
    if not (live := outcome.liveness):
        return []
    p99 = f"one-host p99 under ingest, ms (of {live.queries_under_ingest})"
    return [
        [outcome.bench.workload.name, measure, *at_most(value, limit)]
        for measure, value, limit in (
            (p99, live.p99_under_ingest_ms, P99_UNDER_INGEST_MS),
            ("ready after kill -9, s", live.ready_after_kill_seconds, READY_SECONDS),
            ("ready after a clean stop, s", live.ready_after_stop_seconds, READY_SECONDS),
        )
    ]


def ratios_of(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """How many times better than the peer, by measure and workload."""
    measures: dict[str, Callable[[Race], float]] = {
        "Ingest speed": lambda race: race.ingest_ns,
        "Query speed": _mean_ms,
        "Peak memory": lambda race: race.memory_mib,
        "Disk": lambda race: race.disk_bytes,
    }
    return {
        measure: {
            each.bench.workload.name: read(each.peer) / read(each.varve)
            for each in outcomes
            if each.peer and each.varve
        }
        for measure, read in measures.items()
    }


def _mean_ms(race: Race) -> float:
    return geometric_mean(race.query_ms.values())
