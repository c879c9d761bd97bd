"""Scraping beside a real Prometheus, and as Chromium shows it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import packages
from harness.paths import ROOT
from harness.prometheus import FilePrometheus, NodeExporter
from harness.query_api import EVERYTHING, QueryServer
from harness.service import wait_until
from harness.targets import OPEN_METRICS, Page, ScrapingVarve, Targets

pytestmark = pytest.mark.peers

PAGE = r"""# TYPE a counter
a_total{job="own",exported_job="older",team="",v="x\\y\"z\n"} 1 # {id="a"} 1
a_created{job="own"} 1700000000
# TYPE h histogram
h_bucket{le="1"} 1
h_bucket{le="+Inf"} 2
h_count 2
h_sum{host="Web-7"} 3
# EOF
"""
RULES = [
    {"source_labels": ["host"], "target_label": "shard", "action": "hashmod", "modulus": 1000},
    {"source_labels": ["host", "team"], "target_label": "lower", "action": "lowercase"},
    {"source_labels": ["host"], "regex": r"(\w+)-(\d)", "target_label": "$1", "replacement": "$2"},
    {"regex": "(l)e", "replacement": "${1}imit", "action": "labelmap"},
    {"source_labels": ["__name__"], "regex": ".*_count", "action": "drop"},
]


class SteadyExporter(NodeExporter):
    # These two have series that come and go between one scrape and the next.
    COLLECTORS = [name for name in NodeExporter.COLLECTORS if name not in ("arp", "processes")]


def test_varve_and_prometheus_hold_the_same_series_from_one_file(tmp_path: Path) -> None:
    with (
        SteadyExporter(tmp_path / "exporter") as exporter,
        Targets() as site,
        ScrapingVarve(tmp_path / "varve") as varve,
    ):
        listed = [{"targets": [exporter.address], "labels": {"rack": "7"}}]
        (varve.folder / "nodes.json").write_text(json.dumps(listed))
        page = Page(PAGE, OPEN_METRICS)
        team = [{"targets": [site.address], "labels": {"team": "web"}}]
        varve.scrape(
            {"job_name": "node", "file_sd_configs": [{"files": ["nodes.json"]}]},
            site.job("ruled", page, static_configs=team, metric_relabel_configs=RULES),
            site.job("honored", page, static_configs=team, honor_labels=True),
            site.job("limited", page, sample_limit=2),
            site.job("malformed", "m 1\nm{ 2\n"),
            interval="1s",
        )

        def views(server: QueryServer) -> list[object]:
            targets = server.api("targets", {})["activeTargets"]
            same = ["discoveredLabels", "labels", "scrapeUrl", "health", "scrapeTimeout"]
            steady = '{job!="node",__name__!~"scrape_(duration_seconds|series_added)",job!=""}'
            return [
                set(server.vector(EVERYTHING)),
                server.vector(steady),
                server.vector('{__name__=~"node_memory_MemTotal_bytes|scrape_samples_scraped"}'),
                {each["scrapePool"]: [each[key] for key in same] for each in targets},
                server.api("metadata", {"metric": "node_load1"}),
            ]

        with FilePrometheus(tmp_path / "prometheus", varve.file) as prometheus:

            def is_settled(server: QueryServer) -> bool:
                return server.vector("count(up) * 10 + sum(up)") == {"{}": 53}

            ours: list[object] = []
            theirs: list[object] = []

            # A timeout on a busy machine would end a target's series for a moment.
            def look() -> bool:
                before = is_settled(varve) and is_settled(prometheus)
                ours[:], theirs[:] = views(varve), views(prometheus)
                return before and is_settled(varve) and is_settled(prometheus)

            wait_until(lambda: is_settled(prometheus), "Prometheus has scraped every target")
            wait_until(look, "both have scraped every target")
        for our_view, their_view in zip(ours, theirs):
            assert our_view == their_view
        assert sum(varve.vector('count(last_over_time({job="node"}[1m]))').values()) > 300
        varve.stop()


SHOW_TARGETS = """
const { inTab, launchBrowser } = require(process.argv[1]);
(async () => {
  const browser = await launchBrowser();
  try {
    await inTab(browser, `${process.argv[2]}/`, {}, async (page) => {
      await page.getByRole("link", { name: "Storage" }).click();
      const table = page.getByRole("table", { name: "Targets" });
      await table.waitFor();
      const rows = await table
        .locator("tbody tr")
        .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
      console.log(JSON.stringify({ rows, images: await page.locator("img[src]").count() }));
    });
  } finally {
    await browser.close();
  }
})();
"""


def test_the_page_lists_the_targets_and_keeps_their_markup_as_text(tmp_path: Path) -> None:
    markup = "<img src=x onerror=alert(1)>"
    modules = packages.node_modules("playwright-core", "1.66.1")
    with Targets() as site, ScrapingVarve(tmp_path) as varve:
        labelled = [{"targets": [site.address], "labels": {"note": markup}}]
        jobs = site.job("good", "m 1\n", static_configs=labelled), site.job("odd", markup)
        varve.scrape(*jobs, interval="3s")
        wait_until(lambda: len(varve.vector("up")) == 2, "both are scraped")
        shown = subprocess.check_output(
            ["node", "-e", SHOW_TARGETS, ROOT / "tests/page/harness.cjs", varve.url],
            env=os.environ | {"NODE_PATH": str(modules)},
            timeout=300,
        )
        varve.stop()
    odd, good = json.loads(shown)["rows"]
    assert odd[:2] == ["odd", f"http://{site.address}/odd"] and markup in odd[2]
    assert good[:3] == ["good", f"http://{site.address}/good", "Up"] and markup in good[3]
    assert json.loads(shown)["images"] == 0
