"""kill -9 among writes, overwrites, deletes, queries and compactions."""

import itertools
import os
import random
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness.databases import Varve
from harness.service import wait_until

KILLS = int(os.environ.get("VARVE_KILLS", 8))  # scripts/kill-test sets it.
WRITERS = 4
LINES = 200  # Of each request.
STEPS_PER_QUERY = 10_000


class Clients:
    """Request N has N as the time and value of all its lines. A delete takes one whole request."""

    def __init__(self, varve: Varve) -> None:
        self.varve = varve
        self.numbers = itertools.count(1)
        self.random = random.Random(1)
        self.present: set[int] = set()  # Must be found.
        self.unanswered: set[int] = set()  # May be found.
        self.writes = self.deletes = 0
        self.version = 0  # Of the last overwrite that was acknowledged.

    def write(self) -> None:
        number = next(self.numbers)
        rows = [*range(LINES - 1), f"rare{number % 500}"]
        self.unanswered.add(number)
        lines = "".join(f"m,row={row} value={number}i {number}\n" for row in rows)
        assert self.varve.write(lines).status == 204
        self.unanswered.remove(number)
        self.present.add(number)
        self.writes += 1

    def overwrite(self) -> None:
        lines = "".join(f"version,row={row} value={self.version + 1}i 1\n" for row in range(LINES))
        assert self.varve.write(lines).status == 204
        self.version += 1

    def delete(self) -> None:
        time.sleep(0.01)
        if not self.present:
            return
        number = self.random.choice(list(self.present))
        self.present.remove(number)
        self.unanswered.add(number)
        request = {"match[]": "m", "start": number, "end": number}
        assert self.varve.post_form("/api/v1/admin/tsdb/delete_series", request).status == 204
        self.unanswered.remove(number)
        self.deletes += 1

    def read(self) -> None:
        count = self.varve.vector("sum(count_over_time(m[1y]))", 10**7).get("{}", 0)
        assert count % LINES == 0
        self.read_version()

    def read_version(self) -> int:
        at_least = self.version
        versions = list(self.varve.vector("version", 1).values()) or [0] * LINES
        assert versions == [versions[0]] * LINES
        assert versions[0] >= at_least
        return int(versions[0])

    def by_request(self, function: str) -> dict[int, float]:
        found: dict[int, float] = {}
        for first in range(1, next(self.numbers), STEPS_PER_QUERY):
            last = first + STEPS_PER_QUERY - 1
            graph = self.varve.graph(f"sum({function}(m[1s]))", first, last, 1)
            found |= {int(number): value for number, value in graph.get("{}", [])}
        return found

    def check_after_restart(self) -> None:
        counts = self.by_request("count_over_time")
        assert self.present <= counts.keys() <= self.present | self.unanswered
        assert counts == dict.fromkeys(counts, LINES)
        assert self.by_request("sum_over_time") == {number: number * LINES for number in counts}
        # What a restart has shown must hold from now on.
        self.present, self.unanswered = set(counts), set()
        self.version = self.read_version()


def until_the_server_dies(action: Callable[[], object]) -> None:
    with suppress(ConnectionError):
        while True:
            action()


@pytest.mark.concurrent
def test_requests_are_whole_or_absent_in_every_query_and_after_every_kill(varve: Varve) -> None:
    clients = Clients(varve)
    delays = random.Random(1)
    for kill in range(KILLS):
        actions = [clients.write] * WRITERS + [clients.overwrite, clients.read]
        # Deletes and compactions seal the log, so some kills go without.
        if kill % 4 > 0:
            actions += [clients.delete, varve.compact]
        goal = clients.writes + 50
        with ThreadPoolExecutor(len(actions)) as pool:
            running = [pool.submit(until_the_server_dies, action) for action in actions]
            wait_until(
                lambda: clients.writes >= goal or any(client.done() for client in running),
                "requests are acknowledged",
            )
            time.sleep(delays.uniform(0, 0.05))
            assert varve.process.poll() is None, varve.output()
            varve.kill()
        for client in running:
            client.result()

        if kill % 2 == 0:
            with subprocess.Popen(varve.command(), stderr=subprocess.DEVNULL) as recovering:
                time.sleep(delays.uniform(0, 0.03))
                recovering.kill()
        varve.start()
        clients.check_after_restart()

    assert min(clients.writes, clients.version, clients.deletes) > 0
    print(
        f"{KILLS} kills, and acknowledged between them: {clients.writes} writes and "
        f"{clients.version} overwrites of {LINES} samples, and {clients.deletes} deletes"
    )
