"""Series, rules and targets that come and go while Varve scrapes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.service import wait_until
from harness.targets import Page, ScrapingVarve, Targets


def test_each_scrape_is_described_and_what_vanishes_ends_at_once(
    scraper: ScrapingVarve, site: Targets
) -> None:
    drop = [{"source_labels": ["__name__"], "regex": "c", "action": "drop"}]
    scraper.scrape(site.job("app", "a 1\nb 2\nc 3\n", metric_relabel_configs=drop))
    first = scraper.await_scrape("app")
    report = scraper.series_at("app", first, '__name__=~"up|scrape_.+"')
    assert 0 < report.pop("scrape_duration_seconds") < 60
    assert report.pop("scrape_series_added") in (0, 2)
    assert report == {
        "up": 1,
        "scrape_samples_scraped": 3,
        "scrape_samples_post_metric_relabeling": 2,
    }
    assert list(scraper.vector("max_over_time(scrape_series_added[1h])").values()) == [2]

    site.pages["app"] = Page('b{x=""} 4\nd 5\n')
    assert scraper.next_page("app") == {"b": 4, "d": 5}
    site.pages["app"] = Page("b 6\n", status=503)
    assert scraper.series_at("app", scraper.await_scrape("app", up=0)) == {}
    site.pages["app"] = Page("a 7\n")
    assert scraper.next_page("app") == {"a": 7}
    assert scraper.series_at("app", first) == {"a": 1, "b": 2}

    scraper.scrape()
    wait_until(lambda: not scraper.vector('{job="app"}'), "the target's series have ended")
    assert scraper.targets() == []


def test_a_reload_keeps_a_large_target_up_and_applies_new_rules(
    scraper: ScrapingVarve, site: Targets
) -> None:
    # Its series take over half of what one target may have.
    page = "".join(f'm{{n="{n}",pad="{"x" * 10_000}"}} 1\n' for n in range(300))
    job = site.job("app", page)
    scraper.scrape(job, interval="500ms")
    scraper.await_scrape("app")
    rename = [{"target_label": "__name__", "replacement": "renamed"}]
    scraper.scrape(job | {"metric_relabel_configs": rename}, interval="500ms")
    errors = set()

    def is_renamed() -> bool:
        errors.add(scraper.targets()[0]["lastError"])
        return scraper.vector("count(renamed)") == {"{}": 300}

    wait_until(is_renamed, "the new rule applies")
    assert scraper.vector("m") == {}
    assert not any("memory" in error for error in errors)


def test_files_of_targets_are_followed_as_they_change(
    scraper: ScrapingVarve, site: Targets
) -> None:
    folder = scraper.folder / "targets"
    folder.mkdir()

    def save(name: str, text: str) -> None:
        (scraper.folder / "new").write_text(text)
        (scraper.folder / "new").rename(folder / name)

    def group(name: str) -> str:
        return json.dumps([{"targets": [site.address], "labels": {"name": name}}], indent="\t")

    def await_names(*names: str) -> None:
        expected = {f'{{name="{name}"}}' for name in names}
        wait_until(
            lambda: scraper.vector("sum by (name) (m)").keys() == expected, "they are scraped"
        )

    for name in "abc":
        save(f"{name}.json", group(name))
    save("d.yml", f"\ufeff\r\n- targets:\r\n  - {site.address}\r\n\r\n  labels: {{name: d}}\r\n")
    files = [{"files": ["targets/*.json", "targets/d.yml"], "refresh_interval": "1m"}]
    scraper.scrape(site.job("app", "m 1\n", static_configs=[], file_sd_configs=files))
    await_names("a", "b", "c", "d")
    paths = {target["discoveredLabels"]["__meta_filepath"] for target in scraper.targets()}
    assert paths == set(map(str, folder.iterdir()))

    # Files that are caught half written keep their targets.
    save("a.json", '[{"targets": ')
    save("b.json", "")
    (folder / "c.json").unlink()
    save("d.yml", "")
    save("e.json", group("ë🌊\\ud83c"))
    await_names("a", "b", "ë🌊\\ud83c")
    assert scraper.output().count("a.json:") == scraper.output().count("b.json:") == 1


@pytest.mark.concurrent
def test_targets_come_and_go_while_they_are_scraped_and_listed(
    scraper: ScrapingVarve, site: Targets
) -> None:
    page = "".join(f'm{{n="{n}"}} {n}\n' for n in range(50))
    jobs = [site.job(f"j{n}", page) for n in range(12)]

    def churn() -> None:
        for turn in range(12):
            scraper.scrape(*jobs[turn % 3 :: 1 + turn % 2], interval="50ms")
            time.sleep(0.07)

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        while not churning.done():
            assert len(scraper.targets()) <= len(jobs)
            # A scrape is seen whole or not at all.
            assert set(scraper.vector("count by (job) (m)").values()) <= {50}
        churning.result()
    scraper.scrape(*jobs[:2], interval="500ms")
    left = {'{job="j0"}': 55, '{job="j1"}': 55}
    wait_until(lambda: scraper.vector('count by (job) ({job=~".+"})') == left, "two jobs are left")
