"""Crashes lose nothing that was acknowledged, and damage is never read as data."""

import itertools
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness.databases import Varve
from harness.service import StartError, wait_until

WRITERS = 4
LINES_PER_REQUEST = 200


def numbered_request(number: int) -> str:
    """Has old rows and a new one, all with `number` as their time and value."""
    rows = [*range(LINES_PER_REQUEST - 1), f"new{number}"]
    return "".join(f"m,row={row} value={number}i {number}\n" for row in rows)


def until_the_server_dies(action: Callable[[], object]) -> None:
    with suppress(ConnectionError):
        while True:
            action()


@pytest.mark.concurrent
def test_requests_are_whole_or_absent_in_every_query_and_after_every_crash(varve: Varve) -> None:
    numbers: Iterator[int] = itertools.count(1)
    acknowledged: set[int] = set()
    delays = random.Random(1)

    def write() -> None:
        number = next(numbers)
        assert varve.write(numbered_request(number)).status == 204
        acknowledged.add(number)

    def read() -> None:
        at_least = len(acknowledged) * LINES_PER_REQUEST
        count = varve.vector("sum(count_over_time(m[1y]))", 10**7).get("{}", 0)
        assert count >= at_least
        assert count % LINES_PER_REQUEST == 0

    for crash in range(8):
        # Every other crash falls among seals and merges too.
        actions = [write] * WRITERS + [read] + [varve.compact] * (crash % 2)
        goal = len(acknowledged) + 50
        with ThreadPoolExecutor(len(actions)) as pool:
            clients = [pool.submit(until_the_server_dies, action) for action in actions]
            wait_until(
                lambda: len(acknowledged) >= goal or any(client.done() for client in clients),
                "requests are acknowledged",
            )
            time.sleep(delays.uniform(0, 0.05))
            assert varve.process.poll() is None, varve.output()
            varve.kill()
        for client in clients:
            client.result()

        varve.start()
        stored = Counter(line.partition(" ")[2] for line in varve.export())
        assert set(stored.values()) == {LINES_PER_REQUEST}
        assert {f"value={number}i {number}000000000" for number in acknowledged} <= set(stored)


def write_three_requests(varve: Varve) -> None:
    for name in ("first", "second", "third"):
        assert varve.write(f"{name} value=1 1").status == 204


def names(varve: Varve) -> list[str]:
    return [line.split()[0] for line in varve.export()]


def log_holding(varve: Varve, text: bytes) -> tuple[Path, int]:
    """The log file in which `text` was written, and its offset."""
    (path,) = (path for path in varve.data.glob("log/*.log") if text in path.read_bytes())
    return path, path.read_bytes().index(text)


def flipped(content: bytes, offset: int) -> bytes:
    return content[:offset] + bytes([content[offset] ^ 0x10]) + content[offset + 1 :]


def names_file_and_offset(message: str, path: Path) -> bool:
    return path.name in message and bool(re.search(r"(offset|byte) \d+", message))


@pytest.mark.parametrize("rest", [b"", bytes(4096), b"\xa5" * 4096], ids=["cut", "zeros", "noise"])
def test_a_torn_log_tail_is_set_aside_and_logged(varve: Varve, rest: bytes) -> None:
    write_three_requests(varve)
    varve.kill()
    log, offset = log_holding(varve, b"third")
    log.write_bytes(log.read_bytes()[: offset + 2] + rest)

    varve.start()
    assert "torn" in varve.output()
    assert names_file_and_offset(varve.output(), log)
    assert varve.write("fourth value=1 1").status == 204
    for _ in varve.each_state():
        assert names(varve) == ["first", "fourth", "second"]


@pytest.mark.parametrize(
    ("stop", "record"), [(Varve.kill, b"second"), (Varve.stop, b"third")], ids=["kill", "stop"]
)
def test_damage_inside_the_log_is_reported_and_nothing_is_thrown_away(
    varve: Varve, stop: Callable[[Varve], None], record: bytes
) -> None:
    write_three_requests(varve)
    stop(varve)
    log, offset = log_holding(varve, record)
    intact = log.read_bytes()
    log.write_bytes(flipped(intact, offset))

    with pytest.raises(StartError):
        varve.start()
    assert varve.process.returncode > 0
    assert names_file_and_offset(varve.output(), log)
    assert log.read_bytes() == flipped(intact, offset)

    log.write_bytes(intact)
    varve.start()
    assert names(varve) == ["first", "second", "third"]


@pytest.mark.parametrize("pattern", ["chunks/*.chunk", "MANIFEST"])
def test_damage_to_a_sealed_file_is_reported_and_never_read(varve: Varve, pattern: str) -> None:
    values = random.Random(1)
    lines = (f"m,host=h{n % 5} value={values.random()} {n}" for n in range(2000))
    assert varve.write("\n".join(lines)).status == 204
    varve.compact()
    varve.stop()
    (path,) = varve.data.glob(pattern)
    intact = path.read_bytes()

    for offset in [*range(0, len(intact), max(1, len(intact) // 20)), len(intact) - 1]:
        path.write_bytes(flipped(intact, offset))
        try:
            varve.start()
        except StartError:
            assert varve.process.returncode > 0
            message = varve.output()
        else:
            reply = varve.get("/api/v1/query", {"query": "m[1h]", "time": 2000})
            assert reply.status >= 400, f"byte {offset} was read as data"
            message = reply.json()["error"]
            with pytest.raises((RuntimeError, ConnectionError)):  # Refused, or cut off part-way.
                varve.export()
            varve.stop()
        assert names_file_and_offset(message, path), message

    path.write_bytes(intact)
    varve.start()
    assert len(varve.export()) == 2000


def test_a_second_server_leaves_a_folder_in_use_alone(varve: Varve, tmp_path: Path) -> None:
    def files() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in varve.data.rglob("*") if path.is_file()}

    write_three_requests(varve)
    before = files()
    second = Varve(tmp_path / "second")
    second.data = varve.data
    with pytest.raises(StartError), second:
        pass
    assert second.process.returncode > 0
    assert str(varve.data) in second.output()
    assert files() == before
    assert names(varve) == ["first", "second", "third"]
