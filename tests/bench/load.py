"""Makes request bodies, and sends them."""

import hashlib
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import remote_write
from harness.connection import Connection
from harness.paths import CACHE, ROOT

CONNECTIONS = 4
GENERATOR = ROOT / "build/generate_workload"
START_SECONDS = 1_704_067_200  # 2024-01-01, so that bodies can be kept from one run to the next.

Extent = tuple[int, int]  # The offset and length of a body in its file.


@dataclass(frozen=True)
class Shape:
    """What the generator is asked for: every source reports once a step."""

    kind: str
    sources: int
    steps: int
    interval_seconds: int
    start_seconds: int = START_SECONDS

    @property
    def end_seconds(self) -> int:
        return self.start_seconds + (self.steps - 1) * self.interval_seconds

    @property
    def route(self) -> tuple[str, Mapping[str, str]]:
        """Where its bodies are posted, and with which headers."""
        return (remote_write.PATH, remote_write.HEADERS) if self.kind == "fleet" else ("/write", {})

    def arguments(self) -> list[str]:
        numbers = (
            self.sources,
            self.steps,
            self.start_seconds * 1000,
            self.interval_seconds * 1000,
        )
        return [self.kind, *map(str, numbers)]


def bodies_file(shape: Shape) -> Path:
    """Runs the generator, unless its present source has already made these bodies."""
    sources = sorted(Path(__file__).with_name("generator").iterdir())
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
    path = CACHE / "workloads" / f"{'-'.join(shape.arguments())}.{version}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        for outdated in path.parent.glob(f"{path.stem}.*"):
            outdated.unlink()
        partial = path.with_suffix(".partial")
        with partial.open("wb") as output:
            subprocess.run([GENERATOR, *shape.arguments()], stdout=output, check=True)
            os.fsync(output.fileno())  # Or its write-back would slow the server's syncs.
        partial.rename(path)
    return path


def bodies_in(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while length := file.readline():
            yield file.read(int(length))


def rewrite_bodies(bodies: Path, copy: Path, change: Callable[[bytes], bytes]) -> None:
    """Writes what each body becomes, and leaves that in the page cache."""
    with copy.open("wb") as output:
        output.writelines(map(change, bodies_in(bodies)))
        output.flush()
        os.fsync(output.fileno())


def stream(shape: Shape, ports: Sequence[int]) -> None:
    """Sends straight from the generator, for bodies that are too many to keep."""
    command = [str(GENERATOR), *shape.arguments()]
    target, headers = shape.route
    turn = threading.Lock()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:

        def next_body() -> bytes:
            assert generator.stdout
            with turn:
                return generator.stdout.read(int(generator.stdout.readline() or 0))

        def send_share(_: int) -> None:
            while body := next_body():
                for port in ports:
                    with Connection(port) as connection:
                        connection.request("POST", target, body, headers).checked()

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send_share, range(CONNECTIONS)))
    if generator.returncode:
        raise subprocess.CalledProcessError(generator.returncode, command)


class Load:
    """One sending of a file of bodies. They go from the page cache to the socket uncopied."""

    def __init__(self, path: Path, target: str, headers: Mapping[str, str]) -> None:
        self._target = target
        self._headers = headers
        self._path = path
        self.extents: list[Extent] = []  # Those to send.
        with path.open("rb") as file:
            while length := file.readline():
                # Reading the body is what brings it into the page cache.
                self.extents.append((file.tell(), len(file.read(int(length)))))
        self._acknowledged = 0

    @classmethod
    def of(cls, shape: Shape) -> "Load":
        return cls(bodies_file(shape), *shape.route)

    @property
    def share_written(self) -> float:
        return self._acknowledged / len(self.extents)

    def send(self, port: int) -> None:
        unsent = iter(self.extents)
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda _: self._send_share(port, unsent), range(CONNECTIONS)))

    def _send_share(self, port: int, unsent: Iterator[Extent]) -> None:
        with Connection(port) as connection, self._path.open("rb") as file:
            for offset, length in unsent:
                head = connection.head("POST", self._target, length, self._headers)
                connection.socket.sendall(head, socket.MSG_MORE)
                end = offset + length
                while offset < end:
                    offset += os.sendfile(
                        connection.socket.fileno(), file.fileno(), offset, end - offset
                    )
                connection.read_reply().checked()
                self._acknowledged += 1
