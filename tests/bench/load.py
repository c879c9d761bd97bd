"""Makes a workload's request bodies once, and sends them."""

import hashlib
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.workloads import START_SECONDS, Workload
from harness import remote_write
from harness.connection import Connection
from harness.paths import CACHE, ROOT

CONNECTIONS = 4
GENERATOR = ROOT / "build/generate_workload"


def bodies_file(workload: Workload) -> Path:
    """Runs the generator, unless its present source has already made this workload."""
    shape = [workload.sources, workload.steps, START_SECONDS * 1000]
    arguments = [workload.kind, *map(str, shape), str(workload.interval_seconds * 1000)]
    sources = sorted(Path(__file__).with_name("generator").iterdir())
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
    path = CACHE / "workloads" / f"{'-'.join(arguments)}.{version}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        for outdated in path.parent.glob(f"{path.stem}.*"):
            outdated.unlink()
        partial = path.with_suffix(".partial")
        with partial.open("wb") as output:
            subprocess.run([GENERATOR, *arguments], stdout=output, check=True)
            os.fsync(output.fileno())  # Or its write-back would slow the server's syncs.
        partial.rename(path)
    return path


def join_bodies(bodies: Path, lines: Path) -> None:
    """Makes one file of line protocol, which is left in the page cache."""
    with bodies.open("rb") as source, lines.open("wb") as output:
        while length := source.readline():
            output.write(source.read(int(length)))
        output.flush()
        os.fsync(output.fileno())


class Load:
    """One sending of a file of bodies. They go from the page cache to the socket uncopied."""

    def __init__(self, workload: Workload, path: Path) -> None:
        remote = workload.kind == "fleet"
        self._target = remote_write.PATH if remote else "/write"
        self._headers = remote_write.HEADERS if remote else {}
        self._path = path
        extents = []
        with path.open("rb") as file:
            while length := file.readline():
                # Reading the body is what brings it into the page cache.
                extents.append((file.tell(), len(file.read(int(length)))))
        self._total = len(extents)
        self._unsent = iter(extents)
        self._acknowledged = 0

    @property
    def share_written(self) -> float:
        return self._acknowledged / self._total

    def send(self, port: int) -> None:
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(self._send_share, [port] * CONNECTIONS))

    def _send_share(self, port: int) -> None:
        with Connection(port) as connection, self._path.open("rb") as file:
            for offset, length in self._unsent:
                head = connection.head("POST", self._target, length, self._headers)
                connection.socket.sendall(head, socket.MSG_MORE)
                end = offset + length
                while offset < end:
                    offset += os.sendfile(
                        connection.socket.fileno(), file.fileno(), offset, end - offset
                    )
                connection.read_reply().checked()
                self._acknowledged += 1
