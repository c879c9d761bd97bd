"""Puts one load on a server, and notes its peak memory through each phase."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from bench.queries import Query
from harness.databases import Varve
from overload.loads import Load, Write

GZIP = {"Content-Encoding": "gzip"}
PAUSE_SECONDS = 0.05


@dataclass
class Outcome:
    peak_bytes: dict[str, int] = field(default_factory=dict)  # By phase.
    replies: Counter[tuple[str, int]] = field(default_factory=Counter)  # By client and status.
    samples: int = 0


class Run:
    """Fails unless every write is stored in the end, and every query answered or told the limit."""

    def __init__(self, varve: Varve, load: Load) -> None:
        self._varve = varve
        self._load = load
        self._outcome = Outcome()
        self._lock = threading.Lock()
        self._newest_time = 0.0

    def perform(self) -> Outcome:
        self._varve.restart_with(self._load.configuration)
        self._write_while_asking()
        self._end_phase("load")
        self._varve.crash_and_start()
        self._end_phase("replay")
        self._varve.compact()
        self._end_phase("compact")
        self._ask_each("dashboard", self._load.dashboard)
        self._ask_each("greedy", self._load.greedy)
        self._outcome.samples = self._load.stored_samples(self._varve)
        self._end_phase("read back")
        if self._outcome.samples != self._load.expected_samples():
            raise RuntimeError(f"{self._outcome.samples} of {self._load.expected_samples()} stored")
        return self._outcome

    def _end_phase(self, name: str) -> None:
        self._outcome.peak_bytes[name] = self._varve.peak_memory_bytes()

    def _write_while_asking(self) -> None:
        writes = self._load.writes()
        readers = [("dashboard", self._load.dashboard)] * 2 + [("greedy", self._load.greedy)]
        written = threading.Event()

        def keep_asking(client: str, queries: Sequence[Query]) -> None:
            for query in itertools.cycle(queries):
                if written.wait(PAUSE_SECONDS):
                    return
                self._ask_each(client, [query])

        with ThreadPoolExecutor(self._load.writers + len(readers)) as pool:
            asking = [pool.submit(keep_asking, *reader) for reader in readers]
            try:
                list(pool.map(self._write_share, [writes] * self._load.writers))
            finally:
                written.set()
            for reader in asking:
                reader.result()

    def _write_share(self, writes: Iterator[Write]) -> None:
        while True:
            with self._lock:
                write = next(writes, None)
            if write is None:
                return
            while not self._is_stored(write):
                time.sleep(PAUSE_SECONDS)
            self._newest_time = write.time

    def _is_stored(self, write: Write) -> bool:
        reply = self._varve.request("POST", "/write", write.body, GZIP if write.gzipped else {})
        self._count("writer", reply.status)
        if reply.status == 503 and "retry-after" in reply.headers:
            return False
        return reply.checked().status == 204

    def _ask_each(self, client: str, queries: Sequence[Query]) -> None:
        for query in queries:
            reply = self._varve.request("GET", query.target(self._newest_time))
            self._count(client, reply.status)
            refused = client == "greedy" and reply.status == 422 and "limit" in reply.text
            if reply.status != 200 and not refused:
                raise RuntimeError(f"{query.name} got {reply.status}: {reply.text}")

    def _count(self, client: str, status: int) -> None:
        with self._lock:
            self._outcome.replies[client, status] += 1
