"""Crashes lose nothing that was acknowledged, and damage is never read as data."""

import random
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.databases import Varve
from harness.service import StartError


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
