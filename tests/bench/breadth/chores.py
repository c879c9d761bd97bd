"""What is done to stored data: look-ups, export, delete, ageing, backup, start and stop."""

import os
import re
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from bench import queries
from bench.load import Load
from bench.measure import median_ms
from bench.queries import HOUR, Query
from bench.servers import on_each, seconds_of
from bench.tables import Sheet
from bench.workloads import Workload, workload_named
from harness import command, packages
from harness.databases import Database, Varve, aggregate_table

SIZES = {"small": 0.02, "large": 1.0}
STEPS = 720
LOOK_UPS = [query for query in queries.WIDE if query.endpoint]
TIERS = """
[[policy]]
match = '{hostname=~".+"}'
raw = "1d"
tiers = [{ every = "10m", keep = "forever" }]
"""
MEANS = "avg by (region) (avg_over_time(cpu_usage_user[5m]))"


def _ms(work: Callable[[], object]) -> float:
    return 1000 * seconds_of(work)


def _export_ms(database: Database, selector: str, form: str) -> float:
    """The peer's line for each sample is in Prometheus's format. Its JSON has a line a series."""
    form = form if isinstance(database, Varve) else {"lp": "prometheus", "jsonl": ""}[form]
    url = f"{database.url}/api/v1/export?{urlencode({'match[]': selector, 'format': form})}"
    fetch = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", os.devnull, url]
    times = (subprocess.check_output([*fetch, "--write-out", "%{time_total}"]) for _ in range(3))
    return 1000 * statistics.median(map(float, times))


def _delete(database: Database, selector: str) -> None:
    database.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": selector}).checked()


def _back_up(database: Database) -> None:
    copy = database.folder / "backup"
    if isinstance(database, Varve):
        command.run("backup", "--data", database.data, copy).checked()
        return
    flags = [f"-storageDataPath={database.data}", f"-dst=fs://{copy}"]
    flags += [f"-snapshot.createURL={database.url}/snapshot/create", "-httpListenAddr=127.0.0.1:0"]
    tool = packages.program("victoria-metrics", "vmbackup")
    subprocess.run([tool, *flags], check=True, capture_output=True)


def _count(database: Database, workload: Workload) -> dict[str, float]:
    return database.vector('count({__name__=~"cpu_.+"})', workload.end_time(0))


def _measure(database: Database, workload: Workload) -> tuple[dict[str, float], dict[str, float]]:
    """Milliseconds for each chore, and how many series the deletes left."""
    Load.of(workload.shape).send(database.port)
    database.seal()
    database.merge()
    ms = median_ms(database, LOOK_UPS, [workload.end_time(repeat) for repeat in range(5)])
    ms["export one host"] = _export_ms(database, '{hostname="host_7"}', "lp")
    ms["export one metric"] = _export_ms(database, "cpu_usage_user", "lp")
    ms["export one metric as JSON Lines"] = _export_ms(database, "cpu_usage_user", "jsonl")
    ms["backup"] = _ms(lambda: _back_up(database))
    ms["stop"] = _ms(database.stop)
    ms["start"] = 1000 * database.start()
    ms["delete one host"] = _ms(lambda: _delete(database, '{hostname="host_7"}'))
    ms["delete one metric"] = _ms(lambda: _delete(database, "cpu_usage_idle"))
    left = _count(database, workload)
    if isinstance(database, Varve):
        ms |= _measure_ageing(database, workload)
    return ms, left


def _measure_ageing(varve: Varve, workload: Workload) -> dict[str, float]:
    """The peer has none of this in its free edition."""

    def adopt(configuration: str) -> float:
        return _ms(lambda: varve.reload(configuration).checked()) + _ms(varve.compact)

    ms = {"free what was deleted": _ms(varve.compact)}
    varve.restart_with("")
    means = aggregate_table("region:usage", MEANS, "10s")
    ms["fill in an aggregate"] = adopt(means)
    by_name = Query("an aggregate by name", "region:usage", HOUR, 10)
    ms |= median_ms(varve, [by_name], [workload.end_time(0)] * 5)
    ms["downsample"] = adopt(means + TIERS)
    return ms


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    sheet = Sheet("chores")
    for size, factor in SIZES.items():
        workload = replace(workload_named("cpu", scale * factor), steps=STEPS)
        (ours, our_series), (theirs, their_series) = on_each(lambda db: _measure(db, workload))
        for name in filter(pattern.search, ours):
            sheet.add(f"{name}, {size}", "ms", ours[name], theirs.get(name))
        if our_series != their_series:
            sheet.check(size, f"the deletes left {our_series} and {their_series} series")
    return sheet
