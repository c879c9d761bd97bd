"""Prometheus and the programs around it, as Debian builds them."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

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
        return [
            packages.program("prometheus"),
            f"--config.file={configuration}",
            f"--storage.tsdb.path={self.data}",
            f"--web.listen-address={self.address}",
        ]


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


def promtool(*arguments: str, standard_input: str = "") -> str:
    """What a successful run prints."""
    command = [str(packages.program("prometheus", "promtool")), *arguments]
    result = subprocess.run(command, input=standard_input, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"promtool failed:\n{result.stdout}{result.stderr}")
    return result.stdout
