"""Scrapes that fail: what is said of them, and that they harm no other."""

import gzip
import socket

from harness.service import wait_until
from harness.targets import EXPOSED, GZIP, OPEN_METRICS, TEXT, Page, ScrapingVarve, Targets


def test_a_bad_target_is_down_with_the_reason_and_stores_nothing(
    scraper: ScrapingVarve, site: Targets
) -> None:
    good = "# HELP good Text.\ngood 1\n"
    many = ",".join(f'l{n}="v"' for n in range(1001))
    pages = {
        "line 3: expected a number, found 'one'": Page(good + "m one\n"),
        "line 3: expected a number, found the end": Page(good + "m\n"),
        "line 3: expected a closing brace": Page(good + 'm{a="b" 1\n'),
        "line 3: expected a value in double quotes": Page(good + "m{a=b} 1\n"),
        "line 3: expected a comma": Page(good + 'm{a="b" c="d"} 1\n'),
        "line 3: the label 'a' is repeated": Page(good + 'm{a="b",a="c"} 1\n'),
        "line 3: the series has no name": Page(good + '{a="b"} 1\n'),
        "line 3: expected labels or a space": Page(good + "a-b 1\n"),
        "line 3: expected a timestamp in milliseconds": Page(good + "m 1 1.5\n"),
        "line 3: expected the end of the line": Page(good + "m 1 2 3\n"),
        "not valid UTF-8": Page(good.encode() + b'm{a="\xff"} 1\n'),
        "limit of 1000": Page(good + f"m{{{many}}} 1\n"),
        "line 1: expected the name of a metric, found '<html>": Page("<html></html>"),
        "does not end with # EOF": Page(good, OPEN_METRICS),
        "OpenMetrics, and does not end": Page(good + "# EOF\nm 1\n", OPEN_METRICS),
        "HTTP status 500": Page(good, status=500),
        "5 bytes": Page(good, missing_bytes=5),
        "is not gzip": Page(good, TEXT | GZIP),
        "encoding is 'br'": Page(good, {"Content-Encoding": "br"}),
        "cut off": Page(gzip.compress(good.encode() * 9)[:-9], TEXT | GZIP),
        "redirects": Page("", {"Location": "?again"}, 302),
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = [{"targets": [f"127.0.0.1:{closed.getsockname()[1]}"]}]
        jobs = {reason: site.job(f"j{n}", page) for n, (reason, page) in enumerate(pages.items())}
        jobs |= {
            "2 samples pass the sample_limit of 1": site.job("k", good + "m 1", sample_limit=1),
            "limit of 1024 bytes": site.job("l", good * 100, body_size_limit="1KB"),
            "connect": site.job("m", "", static_configs=nobody),
        }
        scraper.scrape(*jobs.values(), site.job("exact", "m 1\n", sample_limit=1))
        errors = {reason: scraper.await_error(str(job["job_name"])) for reason, job in jobs.items()}
    assert {reason: error for reason, error in errors.items() if reason not in error} == {}
    assert scraper.next_page("exact") == {"m": 1}
    assert list(scraper.vector('max_over_time(up{job!="exact"}[1h])').values()) == [0] * len(jobs)
    assert scraper.export(f'{{job!="exact",{EXPOSED}}}') == []
    assert scraper.api("metadata", {}) == {}


def test_slow_and_huge_targets_delay_no_other(scraper: ScrapingVarve, site: Targets) -> None:
    stalled = Page("m 1\n", missing_bytes=1, stalls=True)
    wide = "".join(f'm{{n="{n}",pad="{"x" * 10_000}"}} 1\n' for n in range(500))
    huge = {
        "bomb": (Page(gzip.compress(b"\n" * (9 << 20), 1), TEXT | GZIP), "limit of 8388608 bytes"),
        "wide": (Page(wide), "memory limit for scraping"),
        "long": (Page("".join(f"m 1 {n}\n" for n in range(40_000))), "memory limit for scraping"),
        "wordy": (Page("# HELP a\n# HELP b\n" * 20_000), "memory limit for scraping"),
    }
    scraper.scrape(
        site.job("quick", "m 1\n", scrape_interval="100ms"),
        *(site.job(f"slow{n}", stalled) for n in range(20)),
        *(site.job(name, page) for name, (page, _) in huge.items()),
        interval="1s",
    )
    began = scraper.await_scrape("slow0", up=0)
    assert "timeout of 1s" in scraper.targets("slow0")[0]["lastError"]
    # Were they fetched in turn, or by a few threads, the slow ones would leave it no time.
    assert sum(scraper.vector('sum_over_time(up{job="quick"}[1s])', began + 1).values()) >= 3
    for name, (_, reason) in huge.items():
        wait_until(lambda: reason in scraper.await_error(name), f"{name} is too large")
    assert scraper.export(f'{{job!="quick",{EXPOSED}}}') == []


def test_a_scrape_that_cannot_be_stored_is_shown_and_logged_once(
    scraper: ScrapingVarve, site: Targets
) -> None:
    scraper.write("".join(f"old,n={n} f={n}\n" for n in range(1000))).checked()
    scraper.reload(scraper.SETTINGS + 'max_disk = "1KiB"').checked()
    scraper.compact()
    scraper.scrape(site.job("app", "m 1\n"))
    assert "max_disk" in scraper.await_error("app")
    first = scraper.targets()[0]["lastScrape"]
    wait_until(lambda: scraper.targets()[0]["lastScrape"] != first, "it has tried again")
    assert scraper.output().count("cannot store a scrape") == 1
