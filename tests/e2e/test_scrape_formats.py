"""What Varve stores of a page in each exposition format."""

import gzip
import math
import time

from harness.service import wait_until
from harness.targets import GZIP, OPEN_METRICS, TEXT, Page, ScrapingVarve, Targets

TEXT_PAGE = r"""# HELP requests_total Requests, with a \\ and a\nsecond line.
# TYPE requests_total counter
requests_total{code="200",path="/a"} 1027
requests_total { path = "/b" , code = "500" , }	3

# A comment.
escaped{v="a\\b \"c\"\nd",w="} # {",x="\t"} 1.5e3
{"disk.io","mount point"="/größe"} -2
no:labels{} +Inf
empty{v=""} -Inf
twice 1
twice 2
  latency_bucket{le="1"} 4
unknown NaN"""


def test_the_text_format_is_read_plain_packed_and_as_windows_writes_it(
    scraper: ScrapingVarve, site: Targets
) -> None:
    pages = {
        "plain": Page(TEXT_PAGE),
        "packed": Page(gzip.compress(TEXT_PAGE.encode()), TEXT | GZIP),
        "windows": Page("\ufeff" + TEXT_PAGE.replace("\n", "\r\n"), {}),
    }
    scraper.scrape(*(site.job(name, page) for name, page in pages.items()))
    for name in pages:
        series = scraper.next_page(name)
        assert math.isnan(series.pop("unknown"))
        assert series == {
            'requests_total{code="200",path="/a"}': 1027,
            'requests_total{code="500",path="/b"}': 3,
            'escaped{v="a\\b "c"\nd",w="} # {",x="\\t"}': 1500,
            'disk.io{mount point="/größe"}': -2,
            "no:labels": math.inf,
            "empty": -math.inf,
            "twice": 1,
            'latency_bucket{le="1"}': 4,
        }
    described = {"type": "counter", "help": "Requests, with a \\ and a\nsecond line.", "unit": ""}
    assert scraper.api("metadata", {}) == {"requests_total": [described]}


def test_open_metrics_is_read_and_exemplars_are_counted(
    scraper: ScrapingVarve, site: Targets
) -> None:
    page = """# TYPE work_seconds counter
# UNIT work_seconds seconds
# HELP work_seconds Time at \\"work\\".
work_seconds_total{kind="a"} 17.5 # {trace_id="}"} 0.5 1700000000.1
work_seconds_created{kind="a"} 1700000000.25
# TYPE "build.id" info
{"build.id_info",version="1"} 1
# EOF
"""
    scraper.scrape(site.job("app", Page(page, OPEN_METRICS)))
    assert scraper.next_page("app") == {
        'work_seconds_total{kind="a"}': 17.5,
        'work_seconds_created{kind="a"}': 1700000000.25,
        'build.id_info{version="1"}': 1,
    }
    assert scraper.metrics()["varve_exemplars_skipped_total"] >= 1
    wait_until(lambda: scraper.api("metadata", {}), "the metadata is stored")
    assert scraper.api("metadata", {}) == {
        "work_seconds": [{"type": "counter", "help": 'Time at "work".', "unit": "seconds"}],
        "build.id": [{"type": "info", "help": "", "unit": ""}],
    }


def test_timestamps_count_in_each_format_s_unit_unless_they_are_not_honored(
    scraper: ScrapingVarve, site: Targets
) -> None:
    then = int(time.time()) - 60
    text = f"m 1 {then}250\nm 2 {then}500\n"
    scraper.scrape(
        site.job("text", text),
        site.job("open", Page(f"m 1 {then}.25\nm 2 {then}.5\n# EOF\n", OPEN_METRICS)),
        site.job("ignored", text, honor_timestamps=False),
    )
    for job in ("text", "open"):
        (points,) = scraper.window(f'm{{job="{job}"}}[1h]', scraper.await_scrape(job)).values()
        assert points == [(then + 0.25, 1), (then + 0.5, 2)]
    when = scraper.await_scrape("ignored")
    (points,) = scraper.window('m{job="ignored"}[1h]', when).values()
    assert points[0][0] > then + 1 and points[-1] == (when, 1)
    # Such a series gets no staleness marker.
    site.pages["text"] = Page("")
    assert scraper.next_page("text") == {"m": 2}
