"""A full disk refuses writes, and blocks neither queries, nor the cure, nor a start."""

import errno
import random
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.connection import Reply
from harness.databases import Varve
from harness.service import wait_until

DISK_BYTES = 8 << 20
LINES = 10_000  # Of each request, which hardly compress.


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[Path]:
    """A small tmpfs in a namespace of its own, so that it goes when the test does."""
    script = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        if not holder.stdout.readline():
            pytest.skip("this machine lets no user mount a tmpfs")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.fixture
def cramped(disk: Path, tmp_path: Path) -> Iterator[Varve]:
    server = Varve(tmp_path / "varve")
    server.data = disk / "data"
    server.configure("")
    with server:
        yield server
        server.stop()


def write(varve: Varve, name: str, number: int) -> Reply:
    values = random.Random(number)
    times = range(number * LINES, (number + 1) * LINES)
    return varve.write("".join(f"{name} value={values.random()} {at}\n" for at in times))


def load(varve: Varve) -> None:
    for number in range(12):
        assert write(varve, "big" if number % 4 else "small", number).status == 204
        if number == 8:
            varve.compact()


def fill(disk: Path) -> None:
    """As another program would."""
    with (disk / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError) as failure:
        while True:
            filler.write(bytes(1 << 16))
    assert failure.value.errno == errno.ENOSPC


def assert_refused(reply: Reply) -> None:
    assert reply.status == 503
    assert int(reply.headers["retry-after"]) > 0


def count(varve: Varve, name: str) -> float:
    return varve.vector(f"sum(count_over_time({name}[1y]))", 10**7).get("{}", 0)


def delete(varve: Varve, name: str) -> None:
    assert varve.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": name}).status == 204


def test_a_delete_frees_a_disk_that_another_program_filled(cramped: Varve, disk: Path) -> None:
    load(cramped)
    fill(disk)
    assert_refused(write(cramped, "small", 20))
    assert count(cramped, "big") == 9 * LINES

    delete(cramped, "big")
    cramped.compact()
    assert shutil.disk_usage(disk).free > 9 * LINES * 6
    assert write(cramped, "small", 20).status == 204
    for _ in cramped.each_state():
        assert (count(cramped, "big"), count(cramped, "small")) == (0, 4 * LINES)


def test_expiry_frees_a_full_disk(cramped: Varve, disk: Path) -> None:
    load(cramped)
    fill(disk)
    cramped.configure('[[policy]]\nmatch = "big"\nraw = "1d"\n')
    cramped.request("POST", "/-/reload").checked()
    cramped.compact()
    assert write(cramped, "small", 20).status == 204
    assert (count(cramped, "big"), count(cramped, "small")) == (0, 4 * LINES)


def test_writes_that_fill_the_disk_leave_room_to_delete(cramped: Varve) -> None:
    stored = refusals = 0
    while refusals < 5:
        reply = write(cramped, "big" if stored % 2 else "small", stored)
        if reply.status == 204:
            stored, refusals = stored + 1, 0
        else:
            assert_refused(reply)
            refusals += 1
            time.sleep(0.05)  # A seal may make room.
    assert cramped.disk_bytes() > DISK_BYTES / 4

    delete(cramped, "big")
    cramped.compact()
    assert write(cramped, "big", stored).status == 204
    cramped.crash_and_start()
    assert (count(cramped, "big"), count(cramped, "small")) == (LINES, (stored + 1) // 2 * LINES)


def test_a_server_starts_on_a_full_disk_and_writes_once_there_is_room(
    cramped: Varve, disk: Path
) -> None:
    load(cramped)
    cramped.kill()
    with max(cramped.data.glob("log/*.log")).open("ab") as log:
        log.write(b"torn")
    fill(disk)

    cramped.start()
    assert count(cramped, "big") == 9 * LINES
    assert_refused(write(cramped, "big", 20))
    (disk / "filler").unlink()
    wait_until(lambda: write(cramped, "big", 20).status == 204, "writes are taken")
    assert count(cramped, "big") == 10 * LINES


def test_a_write_that_is_cut_short_is_refused_and_leaves_nothing(varve: Varve) -> None:
    assert write(varve, "big", 0).status == 204
    _, most = resource.prlimit(varve.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(varve.process.pid, resource.RLIMIT_FSIZE, (10_000, most))
    for number in (1, 2):
        assert_refused(write(varve, "big", number))
    assert count(varve, "big") == LINES

    resource.prlimit(varve.process.pid, resource.RLIMIT_FSIZE, (most, most))
    assert write(varve, "big", 3).status == 204
    for _ in varve.each_state():
        assert count(varve, "big") == 2 * LINES
