"""`varve check` and `varve backup`, as an operator runs them."""

import random
import subprocess
import threading
from pathlib import Path

import pytest

from harness.databases import Varve
from harness.paths import VARVE
from harness.service import StartError


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([VARVE, *arguments], capture_output=True, text=True, timeout=120)


def overwrite(path: Path, offset: int, content: bytes) -> bytes:
    """Returns the file as it then is."""
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
    return path.read_bytes()


def set_aside(varve: Varve) -> list[bytes]:
    return [path.read_bytes() for path in (varve.data / "damaged").iterdir()]


@pytest.mark.parametrize(
    ("harm", "left"), [(b"S", ["first", "second", "third"]), (b"SECOND", ["first", "third"])]
)
def test_a_repair_of_the_log_keeps_what_follows_the_damage(
    varve: Varve, harm: bytes, left: list[str]
) -> None:
    for name in ("first", "second", "third"):
        varve.write(f"{name} value=1 1").checked()
    varve.stop()
    (log,) = varve.data.glob("log/*.log")
    damaged = overwrite(log, log.read_bytes().index(b"second"), harm)

    with pytest.raises(StartError):
        varve.start()
    assert f"{log} is damaged at offset" in varve.output()
    assert "varve check --repair" in varve.output()
    checked = run("check", "--data", varve.data)
    assert checked.returncode == 1
    assert f"{log} is damaged at offset" in checked.stdout
    assert log.read_bytes() == damaged

    assert run("check", "--repair", "--data", varve.data).returncode == 0
    assert damaged in set_aside(varve)
    varve.start()
    assert [line.split()[0] for line in varve.export()] == left


def test_a_damaged_chunk_is_named_and_the_rest_is_served_and_merged(varve: Varve) -> None:
    numbers = random.Random(1)
    for host in "abc":
        lines = (f"m,host={host} value={numbers.getrandbits(62)}i {t}" for t in range(10_000))
        varve.write("\n".join(lines)).checked()
    varve.compact()
    everything = varve.export()
    varve.stop()
    (chunk,) = varve.data.glob("chunks/*.chunk")
    damaged = overwrite(chunk, chunk.stat().st_size // 2, b"harm")
    varve.start()

    checked = run("check", "--data", varve.data)
    assert checked.returncode == 1
    fault, *losses = checked.stdout.splitlines()
    assert fault.startswith(f"{chunk} is damaged at offset")
    assert [loss.split(" from 1970")[0] for loss in losses] == ['  unreadable: m{host="b"}']
    failed = varve.get("/api/v1/query", {"query": 'm{host="b"}[3h]', "time": 10_000})
    assert failed.status == 500
    assert f"{chunk} is damaged at offset" in failed.text
    assert len(varve.export('{host=~"a|c"}')) == 20_000

    later = [f"n value={number}i {number}000000000" for number in range(1, 6)]
    for line in later:
        varve.write(line, precision="ns").checked()
        varve.request("POST", "/api/v1/admin/compact")
    assert len(list(varve.data.glob("chunks/*.chunk"))) == 2
    assert varve.export("n") == later

    assert "in use" in run("check", "--repair", "--data", varve.data).stderr
    varve.stop()
    repaired = run("check", "--repair", "--data", varve.data)
    assert repaired.returncode == 0
    assert losses[0].replace("unreadable", "missing") in repaired.stdout
    assert damaged in set_aside(varve)
    varve.start()
    missing = set(everything) - set(varve.export("m"))
    assert 0 < len(missing) <= 4096
    assert all(line.startswith("m,host=b ") for line in missing)
    assert run("check", "--data", varve.data).returncode == 0


@pytest.mark.concurrent
def test_a_backup_under_load_has_every_acknowledged_request_whole(
    varve: Varve, tmp_path: Path
) -> None:
    hosts = 20
    acknowledged = 0
    done = threading.Event()

    def load() -> None:
        nonlocal acknowledged
        while not done.is_set():
            time = acknowledged + 1
            varve.write("\n".join(f"m,host={h} value=1 {time}" for h in range(hosts))).checked()
            acknowledged = time
            if time % 5 == 0:
                varve.compact()

    copy = Varve(tmp_path / "copy")
    writer = threading.Thread(target=load)
    writer.start()
    try:
        for _ in range(4):
            before = acknowledged
            backup = run("backup", "--data", varve.data, copy.data)
            assert (backup.returncode, backup.stderr) == (0, "")
            assert run("check", "--data", varve.data).returncode == 0
            with copy:
                times = sorted(int(line.split()[-1]) // 10**9 for line in copy.export())
                copy.stop()
            count = len(times) // hosts
            assert count >= before
            assert times == [time for time in range(1, count + 1) for _ in range(hosts)]
    finally:
        done.set()
        writer.join()
    assert count > 0


def test_mistakes_are_refused_and_change_nothing(varve: Varve, tmp_path: Path) -> None:
    nowhere = tmp_path / "nowhere"
    for verb in (["check"], ["check", "--repair"], ["backup", str(tmp_path / "copy")]):
        refused = run(*verb, "--data", nowhere)
        assert refused.returncode == 1
        assert f"there is no data folder at {nowhere}" in refused.stderr
    assert not nowhere.exists() and not (tmp_path / "copy").exists()

    for inside in (varve.data, varve.data / "copy"):
        assert "must lie outside" in run("backup", "--data", varve.data, inside).stderr
    letters = tmp_path / "letters"
    letters.mkdir()
    (letters / "one.txt").write_text("Dear")
    assert "neither empty nor a backup" in run("backup", "--data", varve.data, letters).stderr
    assert [path.name for path in letters.iterdir()] == ["one.txt"]
    assert run("check", "--repair", "--config", "varve.toml").returncode == 2
