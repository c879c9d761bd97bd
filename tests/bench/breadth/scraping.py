"""Scraping, with Prometheus as the peer, and importing its text format."""

import gzip
import json
import random
import re
import time
from pathlib import Path

from bench.load import START_SECONDS
from bench.servers import fresh, seconds_of
from bench.tables import Sheet
from harness.databases import Varve, VictoriaMetrics
from harness.prometheus import FilePrometheus
from harness.query_api import QueryServer
from harness.service import wait_until
from harness.targets import GZIP, TEXT, Page, ScrapingVarve, Targets

TARGETS = 100
FAMILIES = 50
SERIES = 1_000  # Of each target.
SCRAPES = 30  # Of each target, one a second.


def _page(step: int, series_labels: str = "", timestamp: str = "") -> str:
    """Half counters, and half gauges with two decimals."""
    chance = random.Random(step)
    lines = []
    for family in range(FAMILIES):
        kind, name = (
            ("counter", f"app_{family}_total") if family % 2 else ("gauge", f"app_{family}")
        )
        lines += [f"# HELP {name} What the application did.", f"# TYPE {name} {kind}"]
        for n in range(SERIES // FAMILIES):
            count = step * 100 * n + chance.randrange(100 * n + 1)
            value = count if family % 2 else chance.randrange(10_000) / 100
            labels = f'{series_labels}code="{200 + n % 4}",handler="/api/v1/items/{n // 4}"'
            lines.append(f"{name}{{{labels}}} {value}{timestamp}")
    return "\n".join([*lines, ""])


class ChangingTargets(Targets):
    """Gives each target another page every second, packed as exporters pack theirs."""

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()
        self._steps = [Page(gzip.compress(_page(n).encode()), TEXT | GZIP) for n in range(120)]

    def page(self, name: str) -> Page:
        return self._steps[int(time.monotonic() - self._began) % len(self._steps)]


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    sheet = Sheet("scraping")
    targets = max(2, round(TARGETS * scale))
    if pattern.search(name := f"scrape {targets} targets"):
        _race_scraping(sheet, name, targets, max(2, round(SCRAPES * scale)))
    if pattern.search(name := "import the text format"):
        _race_import(sheet, name, targets)
    return sheet


def _write_jobs(path: Path, site: Targets, targets: int) -> None:
    groups = [
        {"targets": [site.address], "labels": {"instance": f"host-{n}:9100"}}
        for n in range(targets)
    ]
    job = {"job_name": "app", "scrape_interval": "1s", "static_configs": groups}
    path.write_text(json.dumps({"scrape_configs": [job]}))


def _race_scraping(sheet: Sheet, name: str, targets: int, scrapes: int) -> None:
    def total(server: QueryServer, query: str, when: float | None = None) -> float:
        return sum(server.vector(query, when).values())

    def measure(server: QueryServer) -> tuple[float, float]:
        """Starting and creating the series count towards the memory, and not towards the CPU."""
        wait_until(lambda: total(server, "sum(up)") == targets, "every target is up")
        cpu_before = server.cpu_seconds()
        time.sleep(scrapes)
        cpu_ns, end = (server.cpu_seconds() - cpu_before) * 1e9, time.time()
        memory_mib = server.peak_memory_bytes() / 2**20
        samples = total(server, f"sum(sum_over_time(scrape_samples_scraped[{scrapes}s]))", end)
        held = total(server, 'count(last_over_time({__name__=~"app_.+"}[5m]))')
        sheet.check(name, None if held == targets * SERIES else f"a server holds {held} series")
        return cpu_ns / max(samples, 1), memory_mib

    with ChangingTargets() as site, fresh(ScrapingVarve) as varve:
        _write_jobs(varve.file, site, targets)
        varve.request("POST", "/-/reload").checked()
        our_ns, our_mib = measure(varve)
        varve.stop()
        with FilePrometheus(varve.folder / "peer", varve.file) as peer:
            their_ns, their_mib = measure(peer)
    sheet.add(name, "CPU ns a sample", our_ns, their_ns, 2)
    sheet.add(name, "peak MiB", our_mib, their_mib, 2)


def _race_import(sheet: Sheet, name: str, hosts: int) -> None:
    """Prometheus has no such import, so here the peer is VictoriaMetrics."""
    steps = 20
    pages = [_page(n, 'host="HOST",', f" {(START_SECONDS + 15 * n) * 1000}") for n in range(steps)]
    text = "".join(page.replace("HOST", f"h{n}") for page in pages for n in range(hosts))
    samples = steps * hosts * SERIES
    query = "sum(sum_over_time(app_1_total[1h]))"
    with fresh(Varve) as varve:
        file = varve.folder / "pages.prom"
        file.write_text(text)
        ours = seconds_of(lambda: varve.run("import", file).checked()) + seconds_of(varve.seal)
        our_total = varve.vector(query, START_SECONDS + 600)
    with fresh(VictoriaMetrics) as peer:
        body, path = text.encode(), "/api/v1/import/prometheus"
        theirs = seconds_of(lambda: peer.request("POST", path, body).checked())
        theirs += seconds_of(peer.seal)
        their_total = peer.vector(query, START_SECONDS + 600)
    sheet.add(name, "ns a sample", ours * 1e9 / samples, theirs * 1e9 / samples)
    agree = our_total == their_total != {}
    sheet.check(name, None if agree else f"the sums are {our_total} and {their_total}")
