"""Under the least --memory, no load takes the server past it, and no client holds up another."""

import os
import resource
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest

from harness.connection import Connection
from harness.databases import Varve, aggregate_table
from harness.paths import is_sanitized
from harness.query_api import EVERYTHING
from harness.service import wait_until
from overload.limits import MIB, WIDE
from overload.loads import AggregatedCpu, Churn, Cpu, Crowd, Load
from overload.run import Run

MEMORY_MIB = 64
DAY = 86_400
LOADS: dict[str, Callable[[], Load]] = {
    "cpu": lambda: Cpu(hosts=200, steps=3000),
    "aggregates": lambda: AggregatedCpu(hosts=200, steps=3000),
    "churn": lambda: Churn(series=200_000, alive=10_000),
    "crowd": lambda: Crowd(lines=400 * MEMORY_MIB, rounds=4),
}

measures_memory = pytest.mark.skipif(is_sanitized(), reason="a sanitizer multiplies memory")


@pytest.fixture
def small(tmp_path: Path) -> Iterator[Varve]:
    with Varve(tmp_path).with_memory(MEMORY_MIB) as varve:
        yield varve
        assert is_sanitized() or varve.peak_memory_bytes() <= MEMORY_MIB * MIB
        varve.stop()


def write_long_series(varve: Varve, names: list[str], samples: int) -> None:
    """The value of each is the time, which counts the seconds from 1."""
    for first in range(1, samples + 1, 20_000):
        text = "".join(f"@ value={n} {n}\n" for n in range(first, first + 20_000))
        for name in names:
            varve.write(text.replace("@", name)).checked()


@measures_memory
@pytest.mark.parametrize("name", LOADS)
def test_load_replay_and_merging_stay_inside_the_budget(small: Varve, name: str) -> None:
    """S5"""
    load = LOADS[name]()
    assert max(Run(small, load).perform().peak_bytes.values()) <= MEMORY_MIB * MIB


@measures_memory
def test_a_kill_at_full_speed_is_replayed_inside_the_budget(small: Varve) -> None:
    """S5"""
    writes = list(Churn(series=100_000, alive=10_000).writes())
    acknowledged = []

    def send(index: int) -> None:
        with suppress(ConnectionError):
            if small.request("POST", "/write", writes[index].body).status == 204:
                acknowledged.append(writes[index].time)
            if len(acknowledged) >= len(writes) // 2:
                small.process.kill()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(len(writes))))
    small.crash_and_start()
    [stored] = small.window("cluster_up[1d]", writes[-1].time).values()
    assert acknowledged and set(acknowledged) <= {time for time, _ in stored}


@measures_memory
def test_a_query_of_more_than_memory_is_refused_and_writes_go_on(small: Varve) -> None:
    """Q8"""
    for write in Cpu(hosts=100, steps=10_000).writes():  # 160 MB as times and values.
        small.request("POST", "/write", write.body).checked()
    everything = {"query": EVERYTHING + "[10y]", "time": write.time}
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(small.get, ["/api/v1/query"] * 8, [everything] * 8)
        for second in range(20):
            assert small.write(f"alive value=1 {second}").status == 204
        for reply in replies:
            assert reply.status == 422
            assert "memory limit" in reply.json()["error"]
    assert small.vector("count_over_time(alive[1m])", 20) == {"{}": 20}


def test_forty_sparse_years_take_a_few_files_and_descriptors(varve: Varve) -> None:
    """S6"""
    resource.prlimit(varve.process.pid, resource.RLIMIT_NOFILE, (256, 256))
    days = range(1, 40 * 365)
    for first in range(0, len(days), 365):
        lines = (f"m value={day} {day * DAY}" for day in days[first : first + 365])
        assert varve.write("\n".join(lines)).status == 204
    for _ in varve.each_state():
        assert varve.window("m[41y]", 40 * 365 * DAY) == {"m": [(day * DAY, day) for day in days]}
        assert sum(path.is_file() for path in varve.data.rglob("*")) < 10


@measures_memory
def test_open_files_do_not_follow_the_number_of_chunks(small: Varve) -> None:
    def open_files() -> list[str]:
        targets = []
        for link in Path(f"/proc/{small.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                targets.append(os.readlink(link))
        return [target for target in targets if target.startswith(str(small.data))]

    # So many labels that no two chunks can merge.
    for chunk in range(12):
        small.write("".join(f"m,id={chunk}.{n} value=1 1\n" for n in range(25_000))).checked()
        small.compact()
    assert small.metrics()["varve_chunks"] >= 12
    assert small.vector('count(m{id=~".*[.]7"})', 1) == {"{}": 12}
    assert len(open_files()) <= 4


def test_long_windows_take_turns_at_a_querys_memory(small: Varve) -> None:
    samples = 200_000
    write_long_series(small, ["a", "b", "c"], samples)
    query = " + ".join(f"quantile_over_time(1, {name}[1y])" for name in "abc")
    assert small.vector(query, samples) == {"{}": 3 * samples}


def test_an_export_in_several_passes_has_each_step_once(small: Varve) -> None:
    small.restart_with(aggregate_table("copy", "max_over_time(m[1m])", "1m"))
    ids = range(20_000)
    small.write("".join(f"m,id={n} value=1 60\n" for n in ids)).checked()
    small.compact()
    # These are evaluated on the spot, or stand in for a stored step.
    small.write("".join(f"m,id={n} value=2 120\n" for n in ids)).checked()
    small.write("".join(f"copy,id={n} value=3 60\n" for n in ids[::2])).checked()

    expected = [f"m,id={n} value={v} {60 * v}000000000" for n in ids for v in (1, 2)]
    expected += [f"copy,id={n} value={1 if n % 2 else 3} 60000000000" for n in ids]
    expected += [f"copy,id={n} value=2 120000000000" for n in ids]
    assert small.export() == sorted(expected)


def test_retention_estimates_more_series_than_it_can_tell_apart(small: Varve) -> None:
    def write_parts(parts: range, time: int) -> None:
        for part in parts:
            small.write("".join(f"m,id={part}.{n} v=1 {time}\n" for n in range(25_000))).checked()
        small.compact()

    write_parts(range(1), 1)
    status = small.api("status/retention", {})
    assert (status["seriesAreEstimates"], status["unmatched"]["series"]) == (False, 25_000)

    write_parts(range(6), 2)
    small.write("rare value=1 3").checked()
    status = small.api("status/retention", {})
    assert status["seriesAreEstimates"]
    assert status["unmatched"]["series"] == pytest.approx(150_000, rel=0.02)
    assert [metric["name"] for metric in status["unmatched"]["metrics"]] == ["m_v", "rare"]


def stall(varve: Varve, clients: ExitStack) -> Connection:
    """A connection that takes in next to nothing unless it is read."""
    connection = clients.enter_context(varve.connect())
    connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    return connection


@pytest.mark.concurrent
def test_stalled_readers_hold_up_no_query(small: Varve) -> None:
    small.write("\n".join(WIDE.splitlines()[:30_000])).checked()
    graph = {"query": "wide", "start": 0, "end": 10, "step": 1}
    targets = [f"/api/v1/query_range?{urlencode(graph)}"] * 2
    targets += ["/api/v1/export?match[]=wide&format=jsonl"] * 4
    with ExitStack() as clients:
        for target in targets:
            connection = stall(small, clients)
            connection.socket.sendall(connection.head("GET", target, 0, {}))
        wait_until(lambda: small.metrics()["varve_queries_running"] >= 3, "the readers stall")
        # Well before a stalled connection is closed for its own sake.
        for query in ("1", "wide"):
            parameters = graph | {"query": query, "timeout": 20}
            assert small.get("/api/v1/query_range", parameters).status == 200


@pytest.mark.concurrent
def test_stalled_uploaders_hold_up_no_write(small: Varve) -> None:
    with ExitStack() as clients:
        for length in (900_000, 900_000, 900_000, 3_000_000, 3_000_000, 10_000_000):
            connection = clients.enter_context(small.connect())
            connection.socket.sendall(
                connection.head("POST", "/write", length, {}) + bytes(500_000)
            )
        wait_until(lambda: small.metrics()["varve_http_body_bytes"] > 0, "the bodies take room")
        for lines in (1, 2_000, 10_000, 40_000):
            assert small.write("".join(f"m,id={n} v=1 1\n" for n in range(lines))).status == 204
