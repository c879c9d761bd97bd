"""Varve scrapes targets: what it asks them, what it stores, and what it says of them."""

import base64
import gzip
import hashlib
import json
import math
import socket
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.access import make_certificate, token
from harness.service import wait_until
from harness.targets import GZIP, OPEN_METRICS, TEXT, Page, ScrapingVarve, Targets

EXPOSED = '__name__=~".+",__name__!~"up|scrape_.+"'


@pytest.fixture
def site() -> Iterator[Targets]:
    with Targets() as targets:
        yield targets


@pytest.fixture
def varve(tmp_path: Path) -> Iterator[ScrapingVarve]:
    with ScrapingVarve(tmp_path / "varve").with_memory(128) as server:
        yield server
        server.stop()


def series_at(
    varve: ScrapingVarve, job: str, when: float, matcher: str = EXPOSED
) -> dict[str, float]:
    """Without the labels job and instance."""
    series = varve.vector(f'{{job="{job}",{matcher}}}', when)
    own = f'instance="{varve.targets(job)[0]["labels"]["instance"]}",job="{job}"'

    def shorten(name: str) -> str:
        return name.replace(f"{{{own}}}", "").replace(f",{own}", "").replace(f"{own},", "")

    return {shorten(name): value for name, value in series.items()}


def next_page(varve: ScrapingVarve, job: str) -> dict[str, float]:
    return series_at(varve, job, varve.await_scrape(job))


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
    varve: ScrapingVarve, site: Targets
) -> None:
    pages = {
        "plain": Page(TEXT_PAGE),
        "packed": Page(gzip.compress(TEXT_PAGE.encode()), TEXT | GZIP),
        "windows": Page("\ufeff" + TEXT_PAGE.replace("\n", "\r\n"), {}),
    }
    varve.scrape(*(site.job(name, page) for name, page in pages.items()))
    for name in pages:
        series = next_page(varve, name)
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
    assert varve.api("metadata", {}) == {"requests_total": [described]}


def test_open_metrics_is_read_and_exemplars_are_counted(
    varve: ScrapingVarve, site: Targets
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
    varve.scrape(site.job("app", Page(page, OPEN_METRICS)))
    assert next_page(varve, "app") == {
        'work_seconds_total{kind="a"}': 17.5,
        'work_seconds_created{kind="a"}': 1700000000.25,
        'build.id_info{version="1"}': 1,
    }
    assert varve.metrics()["varve_exemplars_skipped_total"] >= 1
    wait_until(lambda: varve.api("metadata", {}), "the metadata is stored")
    assert varve.api("metadata", {}) == {
        "work_seconds": [{"type": "counter", "help": 'Time at "work".', "unit": "seconds"}],
        "build.id": [{"type": "info", "help": "", "unit": ""}],
    }


def test_timestamps_count_in_each_format_s_unit_unless_they_are_not_honored(
    varve: ScrapingVarve, site: Targets
) -> None:
    then = int(time.time()) - 60
    text = f"m 1 {then}250\nm 2 {then}500\n"
    varve.scrape(
        site.job("text", text),
        site.job("open", Page(f"m 1 {then}.25\nm 2 {then}.5\n# EOF\n", OPEN_METRICS)),
        site.job("ignored", text, honor_timestamps=False),
    )
    for job in ("text", "open"):
        (points,) = varve.window(f'm{{job="{job}"}}[1h]', varve.await_scrape(job)).values()
        assert points == [(then + 0.25, 1), (then + 0.5, 2)]
    when = varve.await_scrape("ignored")
    (points,) = varve.window('m{job="ignored"}[1h]', when).values()
    assert points[0][0] > then + 1 and points[-1] == (when, 1)
    # Such a series gets no staleness marker.
    site.pages["text"] = Page("")
    assert next_page(varve, "text") == {"m": 2}


def test_each_scrape_is_described_and_what_vanishes_ends_at_once(
    varve: ScrapingVarve, site: Targets
) -> None:
    drop = [{"source_labels": ["__name__"], "regex": "c", "action": "drop"}]
    varve.scrape(site.job("app", "a 1\nb 2\nc 3\n", metric_relabel_configs=drop))
    first = varve.await_scrape("app")
    report = series_at(varve, "app", first, '__name__=~"up|scrape_.+"')
    assert 0 < report.pop("scrape_duration_seconds") < 60
    assert report.pop("scrape_series_added") in (0, 2)
    assert report == {
        "up": 1,
        "scrape_samples_scraped": 3,
        "scrape_samples_post_metric_relabeling": 2,
    }
    assert list(varve.vector("max_over_time(scrape_series_added[1h])").values()) == [2]

    site.pages["app"] = Page('b{x=""} 4\nd 5\n')
    assert next_page(varve, "app") == {"b": 4, "d": 5}
    site.pages["app"] = Page("b 6\n", status=503)
    assert series_at(varve, "app", varve.await_scrape("app", up=0)) == {}
    site.pages["app"] = Page("a 7\n")
    assert next_page(varve, "app") == {"a": 7}
    assert series_at(varve, "app", first) == {"a": 1, "b": 2}

    varve.scrape()
    wait_until(lambda: not varve.vector('{job="app"}'), "the target's series have ended")
    assert varve.targets() == []


def test_a_reload_keeps_a_large_target_up_and_applies_new_rules(
    varve: ScrapingVarve, site: Targets
) -> None:
    # Its series take over half of what one target may have.
    page = "".join(f'm{{n="{n}",pad="{"x" * 10_000}"}} 1\n' for n in range(300))
    job = site.job("app", page)
    varve.scrape(job, interval="500ms")
    varve.await_scrape("app")
    rename = [{"target_label": "__name__", "replacement": "renamed"}]
    varve.scrape(job | {"metric_relabel_configs": rename}, interval="500ms")
    errors = set()

    def is_renamed() -> bool:
        errors.add(varve.targets()[0]["lastError"])
        return varve.vector("count(renamed)") == {"{}": 300}

    wait_until(is_renamed, "the new rule applies")
    assert varve.vector("m") == {}
    assert not any("memory" in error for error in errors)


def test_exposed_labels_give_way_to_the_target_s_unless_they_are_honored(
    varve: ScrapingVarve, site: Targets
) -> None:
    page = 'a{job="own",exported_job="older",team="own"} 1\nb{team=""} 2\nc 3\n'
    listed = [{"targets": [site.address], "labels": {"team": "web", "instance": "i"}}]
    varve.scrape(
        site.job("plain", page, static_configs=listed),
        site.job("honored", page, static_configs=listed, honor_labels=True),
    )
    assert next_page(varve, "plain") == {
        'a{exported_exported_job="own",exported_job="older",exported_team="own",team="web"}': 1,
        'b{team="web"}': 2,
        'c{team="web"}': 3,
    }
    when = varve.await_scrape("honored")
    assert varve.vector(f'{{job=~"own|honored",{EXPOSED}}}', when) == {
        'a{exported_job="older",instance="i",job="own",team="own"}': 1,
        'b{instance="i",job="honored"}': 2,
        'c{instance="i",job="honored",team="web"}': 3,
    }


def test_every_relabelling_action_works_on_samples(varve: ScrapingVarve, site: Targets) -> None:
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
    varve.scrape(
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
        pages = pool.map(lambda n: sorted(next_page(varve, f"j{n}")), range(len(cases)))
        assert list(pages) == [expected for _, expected in cases]


def test_rules_choose_targets_and_shape_their_requests(varve: ScrapingVarve, site: Targets) -> None:
    rules = [
        {"source_labels": ["__address__"], "regex": "unwanted", "action": "drop"},
        {"source_labels": ["__address__"], "target_label": "__param_target"},
        {"source_labels": ["__param_target"], "target_label": "instance"},
        {"target_label": "__address__", "replacement": site.address},
        {"target_label": "__scrape_interval__", "replacement": "250ms"},
    ]
    listed = [{"targets": ["a b&c", "a b&c", "unwanted"], "labels": {"__hidden": "1"}}]
    parameters = {"module": ["x", "y"]}
    varve.scrape(
        site.job("probe", "m 1\n", static_configs=listed, relabel_configs=rules, params=parameters)
    )
    assert next_page(varve, "probe") == {"m": 1}
    request = site.requests["probe"]
    assert request.query == "module=x&module=y&target=a%20b%26c"
    assert float(request.headers["X-Prometheus-Scrape-Timeout-Seconds"]) == 0.2
    assert request.headers["Accept"].startswith("application/openmetrics-text;version=1.0.0")
    assert request.headers["Accept-Encoding"] == "gzip"

    (target,) = varve.targets()
    assert target["labels"] == {"instance": "a b&c", "job": "probe"}
    assert target["discoveredLabels"]["__hidden"] == "1"
    assert target["scrapeUrl"] == f"http://{site.address}/probe?{request.query}"
    assert (target["scrapeInterval"], target["scrapeTimeout"]) == ("250ms", "200ms")
    assert varve.api("targets", {"state": "active"})["droppedTargets"] == []
    only_dropped = varve.api("targets", {"state": "dropped"})
    assert only_dropped["activeTargets"] == varve.targets("other") == []
    (dropped,) = only_dropped["droppedTargets"]
    assert dropped["discoveredLabels"]["__address__"] == "unwanted"
    assert varve.get("/api/v1/targets", {"state": "odd"}).status == 400


def test_credentials_reach_their_target_and_nothing_else(
    varve: ScrapingVarve, site: Targets
) -> None:
    def basic(pair: str) -> str:
        return "Basic " + base64.b64encode(pair.encode()).decode()

    secret = varve.folder / "secret"
    secret.write_text("\ufeffhunter1\r\n")
    cases: dict[str, tuple[dict[str, object], str]] = {
        "a": ({"basic_auth": {"username": "me", "password": "hunter:2"}}, basic("me:hunter:2")),
        "b": ({"basic_auth": {"username": "me", "password_file": "secret"}}, basic("me:hunter1")),
        "c": ({"authorization": {"type": "Key", "credentials": "hunter3"}}, "Key hunter3"),
        "d": ({"bearer_token": "hunter4"}, "Bearer hunter4"),
        "e": ({"authorization": {"credentials_file": "secret"}}, "Bearer hunter1"),
    }
    with Targets() as other:
        other.pages["moved"] = other.pages["proxied"] = Page("m 1\n")
        redirect = Page("", {"Location": f"http://{other.address}/moved"}, 302)
        varve.scrape(
            *(site.job(name, "m 1\n", **keys) for name, (keys, _) in cases.items()),
            site.job("moved", redirect, bearer_token="hunter5"),
            site.job("stays", redirect, follow_redirects=False),
            site.job("proxied", "", proxy_url=f"http://me:hunter6@{other.address}"),
            site.job("refused", Page("", status=401), bearer_token="hunter7"),
            site.job("broken", "", bearer_token="hunter8\nX-Other: 1"),
            site.job("lost", "", bearer_token_file="none"),
        )
        assert next_page(varve, "moved") == next_page(varve, "proxied") == {"m": 1}
        assert "Authorization" not in other.requests["moved"].headers
        assert other.requests["proxied"].headers["Proxy-Authorization"] == basic("me:hunter6")
        assert "302" in varve.await_error("stays")
    wait_until(lambda: cases.keys() <= site.requests.keys(), "all were asked")
    for name, (_, header) in cases.items():
        assert site.requests[name].headers["Authorization"] == header
    secret.write_text("hunter9")
    varve.await_scrape("e")
    assert site.requests["e"].headers["Authorization"] == "Bearer hunter9"

    assert "401" in varve.await_error("refused")
    assert "control character" in varve.await_error("broken")
    assert 'none": No such file' in varve.await_error("lost")
    shown = [varve.request("GET", path).checked().text for path in ("/api/v1/targets", "/metrics")]
    assert "hunter" not in "".join([*shown, varve.output(), *varve.export(format="jsonl")])


def test_only_a_token_that_reads_everything_sees_the_targets(varve: ScrapingVarve) -> None:
    tokens = token("all", "read") + token("some", "read", '{job="a"}')
    varve.reload(varve.SETTINGS + tokens).checked()
    holders = [varve.using(secret) for secret in ("all", "some", None)]
    assert [each.request("GET", "/api/v1/targets").status for each in holders] == [200, 403, 401]


def test_tls_checks_the_target_and_shows_a_certificate(varve: ScrapingVarve) -> None:
    served = make_certificate(varve.folder / "target")
    client = make_certificate(varve.folder / "client", "client")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
    context.load_cert_chain(served, served.with_name("key.pem"))
    context.verify_mode = ssl.CERT_REQUIRED
    own: dict[str, object] = {"cert_file": "client/cert.pem", "key_file": "client/key.pem"}
    trusting = {"ca_file": "target/cert.pem"}
    with Targets(context) as site:
        by_name = [{"targets": [f"localhost:{site.server_port}"]}]

        def job(name: str, tls: object, **keys: object) -> dict[str, object]:
            return site.job(name, "m 1\n", scheme="https", tls_config=tls, **keys)

        varve.scrape(
            job("good", own | trusting),
            job("renamed", own | trusting | {"server_name": "127.0.0.1"}, static_configs=by_name),
            job("careless", own | {"insecure_skip_verify": True}),
            job("untrusted", own),
            job("misnamed", own | trusting, static_configs=by_name),
            job("anonymous", trusting),
            interval="500ms",
        )
        for name in ("good", "renamed", "careless"):
            assert next_page(varve, name) == {"m": 1}
        assert "certificate" in varve.await_error("untrusted")
        assert "localhost" in varve.await_error("misnamed")
        assert varve.await_error("anonymous")
        assert site.requests.keys() == {"good", "renamed", "careless"}


def test_a_bad_target_is_down_with_the_reason_and_stores_nothing(
    varve: ScrapingVarve, site: Targets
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
        varve.scrape(*jobs.values(), site.job("exact", "m 1\n", sample_limit=1))
        errors = {reason: varve.await_error(str(job["job_name"])) for reason, job in jobs.items()}
    assert {reason: error for reason, error in errors.items() if reason not in error} == {}
    assert next_page(varve, "exact") == {"m": 1}
    assert list(varve.vector('max_over_time(up{job!="exact"}[1h])').values()) == [0] * len(jobs)
    assert varve.export(f'{{job!="exact",{EXPOSED}}}') == []
    assert varve.api("metadata", {}) == {}


def test_slow_and_huge_targets_delay_no_other(varve: ScrapingVarve, site: Targets) -> None:
    stalled = Page("m 1\n", missing_bytes=1, stalls=True)
    wide = "".join(f'm{{n="{n}",pad="{"x" * 10_000}"}} 1\n' for n in range(500))
    huge = {
        "bomb": (Page(gzip.compress(b"\n" * (9 << 20), 1), TEXT | GZIP), "limit of 8388608 bytes"),
        "wide": (Page(wide), "memory limit for scraping"),
        "long": (Page("".join(f"m 1 {n}\n" for n in range(40_000))), "memory limit for scraping"),
        "wordy": (Page("# HELP a\n# HELP b\n" * 20_000), "memory limit for scraping"),
    }
    varve.scrape(
        site.job("quick", "m 1\n", scrape_interval="100ms"),
        *(site.job(f"slow{n}", stalled) for n in range(20)),
        *(site.job(name, page) for name, (page, _) in huge.items()),
        interval="1s",
    )
    began = varve.await_scrape("slow0", up=0)
    assert "timeout of 1s" in varve.targets("slow0")[0]["lastError"]
    # Were they fetched in turn, or by a few threads, the slow ones would leave it no time.
    assert sum(varve.vector('sum_over_time(up{job="quick"}[1s])', began + 1).values()) >= 3
    for name, (_, reason) in huge.items():
        wait_until(lambda: reason in varve.await_error(name), f"{name} is too large")
    assert varve.export(f'{{job!="quick",{EXPOSED}}}') == []


def test_a_scrape_that_cannot_be_stored_is_shown_and_logged_once(
    varve: ScrapingVarve, site: Targets
) -> None:
    varve.write("".join(f"old,n={n} f={n}\n" for n in range(1000))).checked()
    varve.reload(varve.SETTINGS + 'max_disk = "1KiB"').checked()
    varve.compact()
    varve.scrape(site.job("app", "m 1\n"))
    assert "max_disk" in varve.await_error("app")
    first = varve.targets()[0]["lastScrape"]
    wait_until(lambda: varve.targets()[0]["lastScrape"] != first, "it has tried again")
    assert varve.output().count("cannot store a scrape") == 1


def test_files_of_targets_are_followed_as_they_change(varve: ScrapingVarve, site: Targets) -> None:
    folder = varve.folder / "targets"
    folder.mkdir()

    def save(name: str, text: str) -> None:
        (varve.folder / "new").write_text(text)
        (varve.folder / "new").rename(folder / name)

    def group(name: str) -> str:
        return json.dumps([{"targets": [site.address], "labels": {"name": name}}], indent="\t")

    def await_names(*names: str) -> None:
        expected = {f'{{name="{name}"}}' for name in names}
        wait_until(lambda: varve.vector("sum by (name) (m)").keys() == expected, "they are scraped")

    for name in "abc":
        save(f"{name}.json", group(name))
    save("d.yml", f"\ufeff\r\n- targets:\r\n  - {site.address}\r\n\r\n  labels: {{name: d}}\r\n")
    files = [{"files": ["targets/*.json", "targets/d.yml"], "refresh_interval": "1m"}]
    varve.scrape(site.job("app", "m 1\n", static_configs=[], file_sd_configs=files))
    await_names("a", "b", "c", "d")
    paths = {target["discoveredLabels"]["__meta_filepath"] for target in varve.targets()}
    assert paths == set(map(str, folder.iterdir()))

    # Files that are caught half written keep their targets.
    save("a.json", '[{"targets": ')
    save("b.json", "")
    (folder / "c.json").unlink()
    save("d.yml", "")
    save("e.json", group("ë🌊\\ud83c"))
    await_names("a", "b", "ë🌊\\ud83c")
    assert varve.output().count("a.json:") == varve.output().count("b.json:") == 1


def test_targets_come_and_go_while_they_are_scraped_and_listed(
    varve: ScrapingVarve, site: Targets
) -> None:
    page = "".join(f'm{{n="{n}"}} {n}\n' for n in range(50))
    jobs = [site.job(f"j{n}", page) for n in range(12)]

    def churn() -> None:
        for turn in range(12):
            varve.scrape(*jobs[turn % 3 :: 1 + turn % 2], interval="50ms")
            time.sleep(0.07)

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        while not churning.done():
            assert len(varve.targets()) <= len(jobs)
            # A scrape is seen whole or not at all.
            assert set(varve.vector("count by (job) (m)").values()) <= {50}
        churning.result()
    varve.scrape(*jobs[:2], interval="500ms")
    left = {'{job="j0"}': 55, '{job="j1"}': 55}
    wait_until(lambda: varve.vector('count by (job) ({job=~".+"})') == left, "two jobs are left")
