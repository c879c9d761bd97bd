"""How a job's labels and rules shape its targets and their series."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from harness.targets import EXPOSED, ScrapingVarve, Targets


def test_exposed_labels_give_way_to_the_target_s_unless_they_are_honored(
    scraper: ScrapingVarve, site: Targets
) -> None:
    page = 'a{job="own",exported_job="older",team="own"} 1\nb{team=""} 2\nc 3\n'
    listed = [{"targets": [site.address], "labels": {"team": "web", "instance": "i"}}]
    scraper.scrape(
        site.job("plain", page, static_configs=listed),
        site.job("honored", page, static_configs=listed, honor_labels=True),
    )
    assert scraper.next_page("plain") == {
        'a{exported_exported_job="own",exported_job="older",exported_team="own",team="web"}': 1,
        'b{team="web"}': 2,
        'c{team="web"}': 3,
    }
    when = scraper.await_scrape("honored")
    assert scraper.vector(f'{{job=~"own|honored",{EXPOSED}}}', when) == {
        'a{exported_job="older",instance="i",job="own",team="own"}': 1,
        'b{instance="i",job="honored"}': 2,
        'c{instance="i",job="honored",team="web"}': 3,
    }


def test_every_relabelling_action_works_on_samples(scraper: ScrapingVarve, site: Targets) -> None:
    first, second = 'm{a="Äb",b="x-1"}', 'n{a="q",b="q"}'
    shard = int.from_bytes(hashlib.md5("Äb".encode()).digest()[8:]) % 1000
    of_a: dict[str, object] = {"source_labels": ["a"], "target_label": "c"}
    equal = {"source_labels": ["a"], "target_label": "b"}
    cases: list[tuple[dict[str, object], list[str]]] = [
        (of_a, ['m{a="Äb",b="x-1",c="Äb"}', 'n{a="q",b="q",c="q"}']),
        (
            {"source_labels": ["a", "b"], "separator": "/", "regex": r"(?P<x>.*)/(\w)-(\d)"}
            | {"target_label": "t_$2", "replacement": "${x}:$3"},
            ['m{a="Äb",b="x-1",t_x="Äb:1"}', second],
        ),
        ({"target_label": "a", "replacement": ""}, ['m{b="x-1"}', 'n{b="q"}']),
        (of_a | {"action": "lowercase"}, ['m{a="Äb",b="x-1",c="äb"}', 'n{a="q",b="q",c="q"}']),
        (of_a | {"action": "UpperCase"}, ['m{a="Äb",b="x-1",c="ÄB"}', 'n{a="q",b="q",c="Q"}']),
        (of_a | {"action": "hashmod", "modulus": 1000}, [f'm{{a="Äb",b="x-1",c="{shard}"}}']),
        ({"source_labels": ["b"], "regex": "x|q", "action": "keep"}, [second]),
        ({"source_labels": ["b"], "regex": "x|q", "action": "drop"}, [first]),
        (equal | {"action": "keepequal"}, [second]),
        (equal | {"action": "dropequal"}, [first]),
        (
            {"regex": "(a)", "replacement": "${1}2", "action": "labelmap"},
            ['m{a="Äb",a2="Äb",b="x-1"}', 'n{a="q",a2="q",b="q"}'],
        ),
        ({"regex": "a|b", "action": "labeldrop"}, ["m", "n"]),
        ({"regex": "__name__|job|instance|a", "action": "labelkeep"}, ['m{a="Äb"}', 'n{a="q"}']),
    ]
    scraper.scrape(
        *(
            site.job(
                f"j{n}",
                f"{first} 1\n" if "modulus" in rule else f"{first} 1\n{second} 2\n",
                metric_relabel_configs=[rule],
            )
            for n, (rule, _) in enumerate(cases)
        )
    )
    with ThreadPoolExecutor(len(cases)) as pool:
        pages = pool.map(lambda n: sorted(scraper.next_page(f"j{n}")), range(len(cases)))
        assert list(pages) == [expected for _, expected in cases]


def test_rules_choose_targets_and_shape_their_requests(
    scraper: ScrapingVarve, site: Targets
) -> None:
    rules = [
        {"source_labels": ["__address__"], "regex": "unwanted", "action": "drop"},
        {"source_labels": ["__address__"], "target_label": "__param_target"},
        {"source_labels": ["__param_target"], "target_label": "instance"},
        {"target_label": "__address__", "replacement": site.address},
        {"target_label": "__scrape_interval__", "replacement": "250ms"},
    ]
    listed = [{"targets": ["a b&c", "a b&c", "unwanted"], "labels": {"__hidden": "1"}}]
    parameters = {"module": ["x", "y"]}
    scraper.scrape(
        site.job("probe", "m 1\n", static_configs=listed, relabel_configs=rules, params=parameters)
    )
    assert scraper.next_page("probe") == {"m": 1}
    request = site.requests["probe"]
    assert request.query == "module=x&module=y&target=a%20b%26c"
    assert float(request.headers["X-Prometheus-Scrape-Timeout-Seconds"]) == 0.2
    assert request.headers["Accept"].startswith("application/openmetrics-text;version=1.0.0")
    assert request.headers["Accept-Encoding"] == "gzip"

    (target,) = scraper.targets()
    assert target["labels"] == {"instance": "a b&c", "job": "probe"}
    assert target["discoveredLabels"]["__hidden"] == "1"
    assert target["scrapeUrl"] == f"http://{site.address}/probe?{request.query}"
    assert (target["scrapeInterval"], target["scrapeTimeout"]) == ("250ms", "200ms")
    assert scraper.api("targets", {"state": "active"})["droppedTargets"] == []
    only_dropped = scraper.api("targets", {"state": "dropped"})
    assert only_dropped["activeTargets"] == scraper.targets("other") == []
    (dropped,) = only_dropped["droppedTargets"]
    assert dropped["discoveredLabels"]["__address__"] == "unwanted"
    assert scraper.get("/api/v1/targets", {"state": "odd"}).status == 400
