"""Races Varve against VictoriaMetrics, and prints the ratios beside their targets.

Fails if answers differ, never because a target is missed. The environment variable VARVE names a
binary other than build/varve.
"""

import argparse
import json
import re
import signal
import sys
import time
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from bench import chart, growth, report
from bench.aggregates import Aggregates
from bench.breadth import bucket, chores, language, protocols, scraping, writes
from bench.floors import Floors
from bench.history import History
from bench.load import bodies_file
from bench.measure import Bench, Race, nab_bytes_per_sample
from bench.report import Outcome
from bench.servers import fresh
from bench.workloads import WORKLOADS, Workload, workload_named
from harness.databases import Database, Varve, VictoriaMetrics
from harness.paths import CACHE, NAB

SCALES = {"tiny": 0.01, "small": 0.1, "full": 1.0}
SHEETS = {
    "writes": writes.run,
    "language": language.run,
    "chores": chores.run,
    "protocols": protocols.run,
    "scraping": scraping.run,
    "bucket": bucket.run,
}
NAMES = [*(each.name for each in WORKLOADS), "aggregates", "history", "nab", *SHEETS, "growth"]


def scale(text: str) -> float:
    return SCALES.get(text) or float(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(NAMES)} (default: all)")
    add("--scale", type=scale, default=1.0, help="tiny, small, full, or a factor on the sources")
    add("--queries", default="", metavar="REGEX", help="only those so named")
    add("--repeats", type=int, default=11, help="of each query (default: %(default)s)")
    add("--only", choices=["varve", "peer"], help="run one server")
    add("--race-only", action="store_true", help="skip floors, unsealed queries, p99 and restarts")
    add("--reuse-peer", action="store_true", help="take the peer's last figures, if it has any")
    add("--keep", action="store_true", help="leave Varve serving each workload until Ctrl-C")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios there, as SVG")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(NAMES):
        parser.error(f"no workload is named {unknown.pop()}")
    options.workloads = options.workloads or [n for n in NAMES if n != "nab" or NAB.exists()]
    return options


def race_peer(bench: Bench, reuse: bool) -> Race:
    """Figures are remembered for exactly these bodies and queries."""
    checks = [check for query in bench.workload.queries for check in query.checks()]
    identity = repr((bodies_file(bench.workload.shape).name, checks)).encode()
    record = CACHE / "figures" / f"{bench.workload.name}-{sha256(identity).hexdigest()[:8]}.json"
    if reuse and record.exists():
        print(f"The peer's figures are those of {time.ctime(record.stat().st_mtime)}.")
        race = Race(**json.loads(record.read_text()))
        race.query_ms = {query.name: race.query_ms[query.name] for query in bench.queries}
        return race
    with fresh(VictoriaMetrics) as peer:
        race = bench.race(peer)
    if bench.queries == bench.workload.queries:
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps(vars(race)))
    return race


def serve_until_interrupted(varve: Varve, bench: Bench) -> None:
    varve.start()
    print(f"Process {varve.process.pid} serves {varve.data} until Ctrl-C. The queries:")
    for query in bench.queries:
        print(f"{query.name} {varve.url}{query.target(bench.workload.end_time(0))}", flush=True)
    try:
        signal.pause()
    except KeyboardInterrupt:
        print()


def run(workload: Workload, options: argparse.Namespace) -> Outcome:
    print(f"\n{workload.name}: {workload.samples:,} samples", flush=True)
    queries = [query for query in workload.queries if re.search(options.queries, query.name)]
    bench = Bench(workload, queries, options.repeats)
    outcome = Outcome(bench)
    if options.only != "varve":
        outcome.peer = race_peer(bench, options.reuse_peer)
    if options.only != "peer":
        with fresh(Varve) as varve:
            outcome.varve = bench.race(varve)
            if not options.race_only:
                outcome.floors = Floors.of(bench, varve)
            if options.keep:
                serve_until_interrupted(varve, bench)
        if workload.kind != "fleet":
            outcome.imported = bench.import_file(outcome.varve)
        if not options.race_only:
            with fresh(Varve) as varve:
                outcome.liveness = bench.liveness(varve, outcome.varve)
    return outcome


def faults_of(outcome: Outcome) -> list[str]:
    faults = list(outcome.liveness.faults) if outcome.liveness else []
    faults += outcome.imported.faults if outcome.imported else []
    if outcome.varve and outcome.peer:
        ours, theirs = outcome.varve.answers, outcome.peer.answers
        faults += outcome.bench.differences(ours, theirs, "Varve against the peer")
    return faults


def run_aggregates(options: argparse.Namespace) -> Aggregates:
    fleet = workload_named("fleet", options.scale)
    print(f"\naggregates, on fleet: {fleet.samples:,} samples", flush=True)
    aggregates = Aggregates(fleet, options.repeats)
    if options.only != "varve":
        with fresh(VictoriaMetrics) as peer:
            aggregates.run_peer(peer)
    if options.only != "peer":
        with fresh(Varve) as varve:
            aggregates.run_queries(varve)
        aggregates.run_ingest()
    return aggregates


def announce(faults: list[str]) -> int:
    for fault in faults:
        print(f"WRONG ANSWER: {fault}")
    return len(faults)


def run_history(options: argparse.Namespace) -> History:
    history = History.scaled(options.scale, options.queries, options.repeats)
    print(f"\nhistory: {history.samples:,} samples", flush=True)
    with ExitStack() as servers:
        varve = servers.enter_context(fresh(Varve)) if options.only != "peer" else None
        peer = servers.enter_context(fresh(VictoriaMetrics)) if options.only != "varve" else None
        history.run(varve, peer)
    return history


def run_nab(options: argparse.Namespace) -> dict[str, float]:
    servers: dict[str, type[Database]] = {"peer": VictoriaMetrics, "varve": Varve}
    sizes = {}
    for name in [options.only] if options.only else servers:
        with fresh(servers[name]) as database:
            sizes[name] = nab_bytes_per_sample(database)
    return sizes


def main() -> int:
    options = parse_options()
    # Unwinding is what stops the servers and removes their data.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    outcomes, faults = [], 0
    for workload in WORKLOADS:
        if workload.name in options.workloads:
            outcomes.append(run(workload.scaled(options.scale), options))
            faults += announce(faults_of(outcomes[-1]))
            report.print_queries(outcomes[-1])
            report.print_floors(outcomes[-1])
    if "aggregates" in options.workloads:
        aggregates = run_aggregates(options)
        faults += announce(aggregates.faults)
        report.print_aggregates(aggregates)
    if "history" in options.workloads:
        history = run_history(options)
        faults += announce(history.faults)
        report.print_history(history)
    for name in filter(SHEETS.__contains__, options.workloads):
        sheet = SHEETS[name](options.scale, re.compile(options.queries))
        faults += announce(sheet.faults)
        sheet.print()
    if "growth" in options.workloads:
        growth.print_growth_with_data(options.scale)
        growth.print_growth_with_cores(options.scale)
    nab = run_nab(options) if "nab" in options.workloads else {}
    report.print_summary(outcomes, nab)
    if options.chart:
        chart.draw(report.ratios_of(outcomes), options.chart)
    if faults:
        print(f"\n{faults} answers differ, so these times prove nothing.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
