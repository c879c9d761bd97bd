"""Targets to be scraped, as pages on one port of loopback, and a Varve that scrapes."""

import json
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.databases import Varve
from harness.loopback import Handler, LoopbackServer
from harness.service import wait_until

TEXT = {"Content-Type": "text/plain; version=0.0.4"}
OPEN_METRICS = {"Content-Type": "application/openmetrics-text; version=1.0.0; charset=utf-8"}
GZIP = {"Content-Encoding": "gzip"}
# Matchers for what targets expose, and not what Varve says of them.
EXPOSED = '__name__=~".+",__name__!~"up|scrape_.+"'


@dataclass(frozen=True)
class Page:
    body: str | bytes
    headers: Mapping[str, str] = field(default_factory=TEXT.copy)
    status: int = 200
    missing_bytes: int = 0  # Promised beyond the body. The connection is then closed,
    stalls: bool = False  # or else left open.


@dataclass(frozen=True)
class Request:
    query: str
    headers: Mapping[str, str]


class Targets(LoopbackServer):
    """As a context manager, serves each of `pages` at /NAME. They may be changed at any time."""

    request_queue_size = 256

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(_Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.address = f"127.0.0.1:{self.server_port}"
        self.pages: dict[str, Page] = {}
        self.requests: dict[str, Request] = {}  # The last for each name.

    def job(self, name: str, page: Page | str, **keys: object) -> dict[str, object]:
        """Serves the page, and returns the scrape_config for it."""
        self.pages[name] = page if isinstance(page, Page) else Page(page)
        listed = [{"targets": [self.address]}]
        return {"job_name": name, "metrics_path": f"/{name}", "static_configs": listed, **keys}

    def page(self, name: str) -> Page:
        return self.pages.get(name, Page("", status=404))


class _Handler(Handler):
    server: Targets

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        self.server.requests[url.path[1:]] = Request(url.query, dict(self.headers.items()))
        page = self.server.page(url.path[1:])
        body = page.body.encode() if isinstance(page.body, str) else page.body
        self.send_response_only(page.status)
        for name, value in page.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body) + page.missing_bytes))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = page.missing_bytes > 0 and not page.stalls


class ScrapingVarve(Varve):
    """Its configuration names `file`, which has no job at first."""

    SETTINGS = 'scrape_files = ["prometheus.yml"]\n'

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.file = folder / "prometheus.yml"
        self.file.write_text("")
        self.configure(self.SETTINGS)

    def scrape(self, *jobs: Mapping[str, object], interval: str = "200ms") -> None:
        """Replaces the jobs of a running server."""
        settings = {"global": {"scrape_interval": interval}, "scrape_configs": jobs}
        self.file.write_text(json.dumps(settings, ensure_ascii=False))  # JSON is YAML.
        self.request("POST", "/-/reload").checked()

    def targets(self, job: str = "") -> list[Any]:
        return list(self.api("targets", {"scrapePool": job})["activeTargets"])

    def await_scrape(self, job: str, up: int = 1) -> float:
        """The time of a scrape that begins after this call, and ends as `up` says."""
        since = time.time()

        def times() -> list[float]:
            series = self.window(f'up{{job="{job}"}}[1m]', time.time()).values()
            return [when for points in series for when, v in points if when > since and v == up]

        wait_until(times, f"up is {up} for {job}")
        return times()[0]

    def series_at(self, job: str, when: float, matcher: str = EXPOSED) -> dict[str, float]:
        """Without the labels job and instance."""
        series = self.vector(f'{{job="{job}",{matcher}}}', when)
        own = f'instance="{self.targets(job)[0]["labels"]["instance"]}",job="{job}"'

        def shorten(name: str) -> str:
            return name.replace(f"{{{own}}}", "").replace(f",{own}", "").replace(f"{own},", "")

        return {shorten(name): value for name, value in series.items()}

    def next_page(self, job: str) -> dict[str, float]:
        return self.series_at(job, self.await_scrape(job))

    def await_error(self, job: str) -> str:
        """Passes over timeouts, which a busy machine may cause for any target."""
        errors: list[str] = []

        def has_failed() -> bool:
            errors.extend(t["lastError"] for t in self.targets(job) if t["health"] == "down")
            return bool(errors) and "timeout" not in errors[-1]

        wait_until(has_failed, f"{job} has failed")
        return errors[-1]
