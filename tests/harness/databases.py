"""Varve, and the peer that it is measured against."""

import time
from abc import abstractmethod
from pathlib import Path

from harness import packages
from harness.paths import VARVE
from harness.service import Service


class Database(Service):
    @abstractmethod
    def seal(self) -> None:
        """Returns once all that was written is in the server's immutable form."""

    @abstractmethod
    def merge(self) -> None:
        """Returns once the data is fully merged."""


class Varve(Database):
    def command(self) -> list[str | Path]:
        return [VARVE, "serve", "--data", self.data, "--listen", self.address]

    def compact(self) -> None:
        self.request("POST", "/api/v1/admin/compact").checked()

    seal = merge = compact


class VictoriaMetrics(Database):
    ready_path = "/health"

    def command(self) -> list[str | Path]:
        return [
            packages.program("victoria-metrics"),
            f"-storageDataPath={self.data}",
            f"-httpListenAddr={self.address}",
            "-retentionPeriod=100y",
            "-search.disableCache",
            # Its default limits refuse look-ups over a million series.
            "-search.maxUniqueTimeseries=100000000",
            "-search.maxSeries=100000000",
            "-search.maxTagValues=100000000",
        ]

    def seal(self) -> None:
        self.request("GET", "/internal/force_flush").checked()

    def merge(self) -> None:
        self.request("GET", "/internal/force_merge").checked()
        # The merge runs in the background, and /metrics may be a second old.
        while True:
            time.sleep(1.1)
            lines = self.request("GET", "/metrics").checked().body.decode().splitlines()
            gauges = ("vm_active_merges", "vm_active_force_merges")
            if all(line.endswith(" 0") for line in lines if line.startswith(gauges)):
                return
