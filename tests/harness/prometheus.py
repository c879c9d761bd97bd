"""Prometheus and the programs around it, as Debian builds them."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import packages, remote_write
from harness.query_api import QueryServer
from harness.service import Service

SCRAPE_SECONDS = 1


class NodeExporter(Service):
    ready_path = "/"

    # Those that only read this machine's /proc and /sys, and so need no other service.
    COLLECTORS = """
        arp conntrack cpu cpufreq diskstats entropy filefd filesystem hwmon interrupts loadavg
        meminfo netclass netdev netstat pressure processes schedstat sockstat softnet stat
        thermal_zone time timex udp_queues uname vmstat
    """.split()

    def command(self) -> list[str | Path]:
        return [
            packages.program("prometheus-node-exporter"),
            f"--web.listen-address={self.address}",
            "--collector.disable-defaults",
            *(f"--collector.{name}" for name in self.COLLECTORS),
        ]


class Scraper(Service):
    """Scrapes each job's target, and remote-writes to `receiver`."""

    def __init__(self, folder: Path, jobs: Mapping[str, Service], receiver: Service) -> None:
        super().__init__(folder)
        self.write_url = receiver.url + remote_write.PATH
        # For a receiver that wants credentials: more settings of remote_write, or flags of vmagent.
        self.sending: Mapping[str, object] = {}
        self.flags: Sequence[str] = ()
        self.scraping = {
            "global": {"scrape_interval": f"{SCRAPE_SECONDS}s"},
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [target.address]}]}
                for job, target in jobs.items()
            ],
        }

    def configuration_file(self, settings: Mapping[str, object]) -> Path:
        path = self.folder / "configuration.yml"
        path.write_text(json.dumps(settings))  # JSON is YAML.
        return path


def _prometheus_command(server: Service, configuration: Path) -> list[str | Path]:
    return [
        packages.program("prometheus"),
        f"--config.file={configuration}",
        f"--storage.tsdb.path={server.data}",
        f"--web.listen-address={server.address}",
    ]


class Prometheus(Scraper, QueryServer):
    def command(self) -> list[str | Path]:
        sending: dict[str, object] = {
            "url": self.write_url,
            # One shard sends samples in the order they were scraped.
            "queue_config": {"batch_send_deadline": "200ms", "max_shards": 1},
            "metadata_config": {"send_interval": "2s"},
            **self.sending,
        }
        configuration = self.configuration_file({**self.scraping, "remote_write": [sending]})
        return _prometheus_command(self, configuration)


class Vmagent(Scraper):
    ready_path = "/health"

    def command(self) -> list[str | Path]:
        return [
            packages.program("victoria-metrics", "vmagent"),
            f"-promscrape.config={self.configuration_file(self.scraping)}",
            f"-remoteWrite.url={self.write_url}",
            f"-remoteWrite.tmpDataPath={self.data}",
            f"-httpListenAddr={self.address}",
            *self.flags,
        ]


class FilePrometheus(QueryServer):
    """Runs the file `configuration`."""

    def __init__(self, folder: Path, configuration: Path) -> None:
        super().__init__(folder)
        self.configuration = configuration

    def command(self) -> list[str | Path]:
        return _prometheus_command(self, self.configuration)


class RulePrometheus(FilePrometheus):
    """Scrapes nothing, and runs one rule file."""

    def __init__(self, folder: Path, rule_file: Path) -> None:
        super().__init__(folder, folder / "configuration.yml")
        self.configuration.write_text(json.dumps({"rule_files": [str(rule_file)]}))


class Vmalert(Service):
    """Evaluates a rule file against `source`, writes its state there, and notifies only itself."""

    ready_path = "/health"

    def __init__(self, folder: Path, rule_file: Path, source: Service) -> None:
        super().__init__(folder)
        self.rule_file = rule_file
        self.source = source

    def command(self) -> list[str | Path]:
        return [
            packages.program("victoria-metrics", "vmalert"),
            f"-rule={self.rule_file}",
            f"-datasource.url={self.source.url}",
            f"-remoteWrite.url={self.source.url}",
            f"-remoteRead.url={self.source.url}",
            f"-notifier.url={self.url}",
            f"-httpListenAddr={self.address}",
            "-evaluationInterval=1s",
            "-remoteWrite.flushInterval=200ms",
        ]

    def alerts(self) -> list[Any]:
        return self.request("GET", "/api/v1/alerts").checked().json()["data"]["alerts"] or []


def promtool(*arguments: str, standard_input: str = "") -> str:
    """What a successful run prints."""
    command = [str(packages.program("prometheus", "promtool")), *arguments]
    result = subprocess.run(command, input=standard_input, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"promtool failed:\n{result.stdout}{result.stderr}")
    return result.stdout
