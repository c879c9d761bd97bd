"""Varve, and the peer that it is measured against."""

import json
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from harness import packages, remote_write
from harness.command import Run, run
from harness.connection import Reply
from harness.paths import VARVE
from harness.query_api import EVERYTHING, QueryServer


def _bytes_under(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def aggregate_table(name: str, query: str, every: str, more: str = "") -> str:
    """An aggregate, as the configuration spells it."""
    return f'[[aggregate]]\nname = "{name}"\nquery = \'{query}\'\nevery = "{every}"\n{more}\n'


class Database(QueryServer):
    @abstractmethod
    def seal(self) -> None:
        """Returns once all that was written is in the server's immutable form."""

    @abstractmethod
    def merge(self) -> None:
        """Returns once the data is fully merged."""

    def disk_bytes(self) -> int:
        return _bytes_under(self.data)


class Varve(Database):
    flags: Sequence[str] = ()  # For the next start.
    _memory_flags: Sequence[str] = ()

    def command(self) -> list[str | Path]:
        flags = [*self.flags, *self._memory_flags]
        return [VARVE, "serve", "--data", self.data, "--listen", self.address, *flags]

    def configure(self, text: str) -> None:
        """Writes the configuration file, for the next start or reload."""
        (self.folder / "varve.toml").write_text(text)
        self.flags = ["--config", str(self.folder / "varve.toml")]

    def restart_with(self, configuration: str) -> None:
        self.stop()
        self.configure(configuration)
        self.start()

    def reload(self, configuration: str) -> Reply:
        """Requires a server that was started with a configuration."""
        self.configure(configuration)
        return self.request("POST", "/-/reload")

    def with_memory(self, mebibytes: int) -> Self:
        """For the next start."""
        self._memory_flags = ["--memory", f"{mebibytes}MiB"]
        return self

    def compact(self) -> None:
        self.request("POST", "/api/v1/admin/compact").checked()

    seal = merge = compact

    def write(self, lines: str | bytes, precision: str = "s", **parameters: str) -> Reply:
        target = "/write?" + urlencode({"precision": precision, **parameters})
        return self.request("POST", target, lines.encode() if isinstance(lines, str) else lines)

    def remote_write(self, *series: remote_write.Series) -> Reply:
        body = remote_write.body(series)
        return self.request("POST", remote_write.PATH, body, remote_write.HEADERS)

    def export(self, selector: str = EVERYTHING, **parameters: object) -> list[str]:
        """The exported lines, sorted."""
        reply = self.get("/api/v1/export", {"match[]": selector, **parameters}).checked()
        return sorted(reply.text.split("\n")[:-1])

    def records(self, selector: str = EVERYTHING) -> list[Any]:
        return [json.loads(line) for line in self.export(selector, format="jsonl")]

    def run(self, *arguments: str | Path, stdin: str | bytes = b"", **variables: str) -> Run:
        """A verb of the command line, against this server."""
        return run(*arguments, stdin=stdin, VARVE_URL=self.url, **variables)

    def crash_and_start(self) -> None:
        self.kill()
        self.start()

    def each_state(self) -> Iterator[None]:
        """Yields with the data as written, replayed, sealed, and reopened in either way."""
        for state, steps in (
            ("as written", ()),
            ("after kill -9", (self.crash_and_start,)),
            ("after compact", (self.compact,)),
            ("after compact and kill -9", (self.crash_and_start,)),
            ("after a clean stop", (self.stop, self.start)),
        ):
            print(state)  # Pytest shows it if the test fails.
            for step in steps:
                step()
            yield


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

    def disk_bytes(self) -> int:
        """Leaves out the caches that it saves on stopping, which it can do without."""
        return super().disk_bytes() - _bytes_under(self.data / "cache")

    def seal(self) -> None:
        self.request("GET", "/internal/force_flush").checked()

    def merge(self) -> None:
        self.request("GET", "/internal/force_merge").checked()
        # The merge runs in the background, and /metrics may be a second old.
        while True:
            time.sleep(1.1)
            gauges = ("vm_active_merges", "vm_active_force_merges")
            if not any(value for name, value in self.metrics().items() if name.startswith(gauges)):
                return
