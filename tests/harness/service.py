"""A server process on loopback."""

import copy
import os
import signal
import socket
import ssl
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from harness.connection import FORM, Connection, Reply

# Far beyond any start, stop or reply, so that reaching it means a hang.
PATIENCE_SECONDS = 120


class StartError(RuntimeError):
    """The process ended, or hung, before it was ready."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.05)


class Service(ABC):
    """Keeps its data and its output under `folder`. As a context manager, starts and kills."""

    ready_path = "/-/ready"
    # What this object's own requests use.
    secret: str | None = None
    tls: ssl.SSLContext | None = None

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.variables: dict[str, str] = {}  # Added to its environment.
        self.process: subprocess.Popen[bytes]

    @abstractmethod
    def command(self) -> list[str | Path]:
        """The command line that serves on `address` from `data`."""

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> float:
        """Returns the seconds until the server was ready."""
        began = time.perf_counter()
        with (self.folder / "output").open("wb") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, env={**os.environ, **self.variables}
            )
        while self.process.poll() is None and time.perf_counter() - began < PATIENCE_SECONDS:
            try:
                if self.request("GET", self.ready_path).status == 200:
                    return time.perf_counter() - began
            except ConnectionError:
                pass  # It does not listen yet.
            time.sleep(0.003)
        self.kill()
        raise StartError(f"{self.command()[0]} did not become ready:\n{self.output()}")

    def stop(self) -> None:
        """Asks for a clean stop, and insists on it."""
        self.process.send_signal(signal.SIGTERM)
        if status := self.process.wait(PATIENCE_SECONDS):
            raise RuntimeError(f"{self.command()[0]} stopped with {status}:\n{self.output()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        if "Sanitizer:" in self.output():
            raise RuntimeError(f"a sanitizer found a fault:\n{self.output()}")

    def output(self) -> str:
        """What the process has printed since its last start."""
        return (self.folder / "output").read_text(errors="replace")

    def peak_memory_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        """Of all its threads, in the kernel too."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def metrics(self) -> dict[str, float]:
        """What /metrics exposes, by name and labels as they are spelled there."""
        lines = self.request("GET", "/metrics").checked().text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def using(self, secret: str | None) -> Self:
        """The same server, as the holder of `secret` has it."""
        other = copy.copy(self)
        other.secret = secret
        return other

    def connect(self) -> Connection:
        headers = {"Authorization": f"Bearer {self.secret}"} if self.secret else {}
        connection = Connection(self.port, headers, self.tls)
        connection.socket.settimeout(PATIENCE_SECONDS)
        return connection

    def request(
        self, method: str, target: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Reply:
        with self.connect() as connection:
            return connection.request(method, target, body, headers)

    def get(self, path: str, parameters: Mapping[str, object]) -> Reply:
        return self.request("GET", f"{path}?{urlencode(parameters, doseq=True)}")

    def post_form(self, path: str, parameters: Mapping[str, object]) -> Reply:
        return self.request("POST", path, urlencode(parameters, doseq=True).encode(), FORM)
