"""Prints measurements beside their targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench.aggregates import BY_NAME, QUANTILE, Aggregates
from bench.history import History
from bench.measure import Bench, Import, Liveness, Race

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


def print_queries(outcome: Outcome) -> None:
    rows = []
    for query in outcome.bench.queries:
        ours = outcome.varve.query_ms[query.name] if outcome.varve else None
        theirs = outcome.peer.query_ms[query.name] if outcome.peer else None
        target = 2 if theirs and theirs > SLOW_QUERY_MS else 1
        unsealed = "-"
        if outcome.liveness and ours:
            unsealed_ms = outcome.liveness.unsealed_query_ms[query.name]
            unsealed = _figure(unsealed_ms) + _verdict(unsealed_ms <= ours * UNSEALED_SLOWDOWN)
        rows.append([query.name, query.comparison.value, *_versus(ours, theirs, target), unsealed])
    title = f"{outcome.bench.workload.name}: query, ms"
    _print_table([title, "compared by", "Varve", "peer", "ratio", "target", "unsealed"], rows)


def print_aggregates(run: Aggregates) -> None:
    rows = []
    for name, way in ((QUANTILE.name, "automatic"), (BY_NAME.name, "by name")):
        versus = _versus(run.query_ms.get(name), run.peer_ms, AGGREGATE_SPEEDUP)
        rows.append([QUANTILE.name, way, *versus, _figure(run.raw_ms)])
    header = ["aggregates: query, ms", "read", "Varve", "peer", "ratio", "target", "from raw data"]
    _print_table(header, rows)
    if not (run.backfill and run.late_sample):
        return

    plain, kept = run.ingest_ns[False], run.ingest_ns[True]
    slowdown = _at_most(kept / plain, AGGREGATE_INGEST_SLOWDOWN)
    _print_table(
        ["workload", "measure", "no aggregates", "20 aggregates", "ratio", "at most"],
        [["aggregates", "ingest, ns a sample", _figure(plain), _figure(kept), *slowdown]],
    )

    whole, late = run.backfill, run.late_sample
    rows = [
        ["aggregates", measure, f"{all:,.0f}", f"{part:,.0f}", *_at_most(part / all, limit)]
        for measure, all, part, limit in (
            ("steps computed", whole.steps, late.steps, LATE_SAMPLE_SHARE),
            ("samples read", whole.samples, late.samples, LATE_SAMPLE_SHARE),
        )
    ]
    times = (whole.ms, late.ms, late.ms / whole.ms)
    rows.append(["aggregates", "time, ms", *map(_figure, times), "-"])
    _print_table(["workload", "measure", "backfill", "one late sample", "share", "at most"], rows)


def print_history(history: History) -> None:
    runs = (history.tiered, history.peer, history.raw)
    rows = []
    for query in history.queries:
        tiered, peer, raw = (run.query_ms[query.name] if run else None for run in runs)
        versus = _versus(tiered, peer, HISTORY_SPEEDUP)
        rows.append([query.name, query.comparison.value, *versus, _figure(raw)])
    header = ["history: query, ms", "compared by", "Varve", "peer", "ratio", "target", "no policy"]
    _print_table(header, rows)

    tiered, peer, raw = (run.disk_bytes / 2**20 if run else None for run in runs)
    share = _at_most(tiered / raw, HISTORY_DISK_SHARE) if tiered and raw else ["-", "-"]
    _print_table(
        ["workload", "measure", "peer", "no policy", "Varve", "share", "at most"],
        [["history", "disk, MiB", *map(_figure, (peer, raw, tiered)), *share]],
    )


def print_summary(outcomes: Sequence[Outcome], nab: dict[str, float]) -> None:
    rows = [row for outcome in outcomes for row in _race_rows(outcome)]
    if nab:
        sizes = _versus(nab.get("varve"), nab.get("peer"), None)
        rows.append(["nab", "disk, bytes a sample", *sizes])
    _print_table(["workload", "measure", "Varve", "peer", "ratio", "target"], rows)

    rows = [row for outcome in outcomes for row in _import_rows(outcome) + _liveness_rows(outcome)]
    if "varve" in nab:
        rows.append(["nab", "disk, bytes a sample", *_at_most(nab["varve"], NAB_BYTES)])
    _print_table(["workload", "measure", "Varve", "at most"], rows)


def _race_rows(outcome: Outcome) -> list[list[str]]:
    workload = outcome.bench.workload

    def row(measure: str, read: Callable[[Race], float], target: float | None) -> list[str]:
        ours, theirs = (read(race) if race else None for race in (outcome.varve, outcome.peer))
        return [workload.name, measure, *_versus(ours, theirs, target)]

    def mean_ms(race: Race) -> float:
        return geometric_mean(race.query_ms[query.name] for query in outcome.bench.queries)

    rows = [
        row("ingest, ns a sample", lambda race: race.ingest_ns, workload.targets.ingest),
        row("peak memory, MiB", lambda race: race.memory_mib, workload.targets.memory),
        row("  before queries", lambda race: race.ingest_memory_mib, None),
        row("disk, bytes a sample", lambda race: race.disk_bytes, workload.targets.disk),
    ]
    if outcome.bench.queries:
        rows.append(row("queries, geometric mean, ms", mean_ms, workload.targets.queries))
    return rows


def _import_rows(outcome: Outcome) -> list[list[str]]:
    if not outcome.imported or not outcome.varve:
        return []
    measure = f"varve import over HTTP's time ({_figure(outcome.imported.ingest_ns)} ns a sample)"
    slowdown = outcome.imported.ingest_ns / outcome.varve.ingest_ns
    return [[outcome.bench.workload.name, measure, *_at_most(slowdown, IMPORT_SLOWDOWN)]]


def _liveness_rows(outcome: Outcome) -> list[list[str]]:
    if not (live := outcome.liveness):
        return []
    p99 = f"one-host p99 under ingest, ms (of {live.queries_under_ingest})"
    return [
        [outcome.bench.workload.name, measure, *_at_most(value, limit)]
        for measure, value, limit in (
            (p99, live.p99_under_ingest_ms, P99_UNDER_INGEST_MS),
            ("ready after kill -9, s", live.ready_after_kill_seconds, READY_SECONDS),
            ("ready after a clean stop, s", live.ready_after_stop_seconds, READY_SECONDS),
        )
    ]


def _versus(ours: float | None, theirs: float | None, target: float | None) -> list[str]:
    ratio = theirs / ours if ours and theirs else None
    goal = f"{target:g}{_verdict(ratio >= target)}" if ratio and target else "-"
    return [_figure(ours), _figure(theirs), _figure(ratio), goal]


def _at_most(value: float, limit: float) -> list[str]:
    return [_figure(value), f"{limit:g}{_verdict(value <= limit)}"]


def _verdict(met: bool) -> str:
    return "   ok" if met else " MISS"


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    """The first two columns are words, and the rest figures."""
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    print()
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = [
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        ]
        print("  ".join(cells), flush=True)
