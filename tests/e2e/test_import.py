"""`varve import` of line protocol and JSON Lines, and the way back from `varve export`."""

import gzip
import json
import os
import random
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest

from harness.command import environment, run, run_on_terminal
from harness.databases import Varve
from harness.paths import NAB, VARVE
from harness.remote_write import STALE, Value, series

T = 1_700_000_000 * 10**9
DAY = 86_400
# A round hour three days ago.
T0 = int(time.time()) // 3600 * 3600 - 3 * DAY
TIERS = """
[[policy]]
raw = "1d"
tiers = [{ every = "1m", keep = "2d" }, { every = "1h", keep = "1y" }]
"""


@pytest.fixture
def other(tmp_path: Path) -> Iterator[Varve]:
    with Varve(tmp_path / "other") as server:
        yield server
        server.stop()


def saved(path: Path, content: str | bytes) -> Path:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_plain_gzip_and_piped_files_give_what_a_write_does(
    varve: Varve, other: Varve, tmp_path: Path
) -> None:
    lines = f'm,db=x,site=y f=1.5,s="two\nlines",i=3i {T}\r\n\n# note\nm f=2 {T + 1}'
    other.write(lines, precision="ns", db="lab").checked()
    expected = other.export()
    packed = gzip.compress(lines[:9].encode()) + gzip.compress(lines[9:].encode())
    for source, stdin in (
        (str(saved(tmp_path / "a.txt", lines)), b""),
        (str(saved(tmp_path / "a.gz", packed)), b""),
        ("-", lines.encode()),
        ("-", packed),
    ):
        done = varve.run("import", source, "--db", "lab", stdin=stdin)
        assert (done.code, done.out) == (0, "")
        assert done.err.startswith("Imported 4 samples")
        assert varve.export() == expected


def test_labels_put_history_in_the_series_of_live_data(varve: Varve) -> None:
    varve.write(f"m,host=a,rack=1 f=2 {T + 1}", precision="ns").checked()
    history = f"m f=1 {T}\nm,host=old g=1 {T}"
    varve.run("import", "--label", "host=a", "--label", "rack=1", "-", stdin=history).checked()
    varve.run("import", "--label", "host=b", stdin=f"m f=3 {T}").checked()
    assert varve.export() == [
        f"m,exported_host=old,host=a,rack=1 g=1 {T}",
        f"m,host=a,rack=1 f=1 {T}",
        f"m,host=a,rack=1 f=2 {T + 1}",
        f"m,host=b f=3 {T}",
    ]


INFLUX_EXPORT = f"""# INFLUXDB EXPORT: 1677-09-21T00:12:43Z - 2262-04-11T23:47:16Z
# DDL
CREATE DATABASE home WITH NAME autogen
CREATE RETENTION POLICY weekly ON home DURATION 0s REPLICATION 1
# DML
# CONTEXT-DATABASE:home
# CONTEXT-RETENTION-POLICY:autogen
# writing tsm data
m s="text
# CONTEXT-DATABASE:none
" {T}
# CONTEXT-DATABASE:home
# CONTEXT-RETENTION-POLICY:weekly
m f=2 {T}
m f= {T}
# CONTEXT-DATABASE:work
# CONTEXT-RETENTION-POLICY:autogen
m f=3 {T}
"""


def test_an_influxdb_export_names_its_databases(varve: Varve) -> None:
    done = varve.run("import", stdin=INFLUX_EXPORT)
    assert done.code == 3
    assert [line for line in done.err.splitlines() if line.startswith("stdin:")] == [
        "stdin:15: column 5: expected a finite number, a boolean or a string in double quotes, "
        "found ' '"
    ]
    assert varve.export() == [
        f'm,db=home s="text\\n# CONTEXT-DATABASE:none\\n" {T}',
        f"m,db=home/weekly f=2 {T}",
        f"m,db=work f=3 {T}",
    ]
    mixed = varve.run("import", "--dry-run", "--db", "one", stdin=INFLUX_EXPORT)
    assert mixed.code == 2 and "--db would mix" in mixed.err
    varve.run("import", "--db", "new", stdin=INFLUX_EXPORT.rpartition("m f= ")[0]).checked()
    assert varve.export('m_f{db=~"new.*"}') == [f"m,db=new/weekly f=2 {T}"]


def test_bad_lines_are_named_by_file_and_line_across_requests(varve: Varve, tmp_path: Path) -> None:
    lines = [f"m,pad={'x' * 200} f={i} {T + i}" for i in range(30_000)]
    for number in (1, 12_345, 30_000):
        lines[number - 1] = f"m,a=1,a=2 f=1 {T}" if number == 12_345 else "m f=oops"
    first = saved(tmp_path / "first.lp", "\n".join(lines))
    second = saved(tmp_path / "second.lp", f"n f=1 {T}\nn\n")
    for flag in ("--db=d", "--dry-run"):
        done = varve.run("import", first, second, flag)
        places = [line.split(": ")[0] for line in done.err.splitlines()[:-2]]
        assert places == [f"{first}:1", f"{first}:12345", f"{first}:30000", f"{second}:2"]
        assert done.code == 3 and "29,998 samples" in done.err
    assert len(varve.export()) == 29_998


def test_timestamps_in_january_1970_stop_the_import(varve: Varve) -> None:
    for stamp, unit in (("1700000000", "s"), ("1700000000000", "ms"), ("1700000000000000", "us")):
        done = varve.run("import", stdin=f"m f=1 {T}\nm f=1 {stamp}")
        assert done.code == 2 and "--precision" in done.err and "1970-01-" in done.err
    assert varve.export() == []
    varve.run("import", "--precision", unit, stdin=f"m f=1 {stamp}").checked()
    varve.run("import", "--precision", "ns", stdin="m f=2 5").checked()
    assert varve.export() == [f"m f=1 {T}", "m f=2 5"]


def test_lines_without_a_time_take_the_files_so_a_second_run_adds_nothing(
    varve: Varve, tmp_path: Path
) -> None:
    path = saved(tmp_path / "a.lp", "m f=1\n")
    os.utime(path, ns=(T + 7, T + 7))
    for _ in range(2):
        assert "1 line had no timestamp" in varve.run("import", path).checked().err
        assert varve.export() == [f"m f=1 {T + 7}"]


def test_a_dry_run_lists_series_and_needs_no_server() -> None:
    lines = f"a.b,k=v x=1,y=2 {T}\na.b,k=v x=3 {T + 10**9}\n"
    done = run("import", "--dry-run", "--db", "d", stdin=lines, VARVE_URL="file:///").checked()
    assert [line.split() for line in done.out.splitlines()[1:]] == [
        ['{"a.b_x",db="d",k="v"}', "2", "2023-11-14T22:13:20Z", "2023-11-14T22:13:21Z", "3"],
        ['{"a.b_y",db="d",k="v"}', "1", "2023-11-14T22:13:20Z", "2023-11-14T22:13:20Z", "2"],
    ]


def test_files_that_cannot_be_read_are_explained(varve: Varve, tmp_path: Path) -> None:
    good = saved(tmp_path / "good.lp", f"m f=1 {T}\n")
    for bad, words in (
        (tmp_path / "absent", "No such file"),
        (tmp_path, "is a folder"),
    ):
        done = varve.run("import", good, bad)
        assert done.code == 2 and words in done.err
    for content, words in (
        (gzip.compress(good.read_bytes())[:-9], "gzip is cut off"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save a workbook as CSV"),
        (good.read_text().encode("utf-16"), "--encoding utf-16"),
    ):
        done = varve.run("import", stdin=content)
        assert done.code == 2 and words in done.err
    assert varve.export() == []
    varve.run("import", "--encoding", "utf-16", stdin=content).checked()
    assert varve.export() == [f"m f=1 {T}"]


@contextmanager
def proxy(varve: Varve, fate: Callable[[int], str]) -> Iterator[str]:
    """Passes requests on, each as `fate` says by its number, and yields its own URL."""
    numbers = iter(range(10**6))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            what = fate(next(numbers))
            body = self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(0.3 if what == "slow" else 0)
            reply = None if what == "refused" else varve.request("POST", self.path, body)
            if what != "unanswered":
                self.send_response(reply.status if reply and what != "busy" else 503)
                self.end_headers()
                self.wfile.write(reply.body if reply and what != "busy" else b"busy")

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.concurrent
@pytest.mark.parametrize("trouble", ["slow", "busy", "unanswered", "refused"])
def test_the_last_line_wins_whatever_befalls_a_request(varve: Varve, trouble: str) -> None:
    """Each series is overwritten for a stretch of lines, so every request has last words."""
    lines, last = [], {}
    chance = random.Random(trouble)
    for number in range(12_000):
        name = number // 100 + chance.randrange(40)
        tags = [f"id={name}", f"pad={'x' * 1000}"]
        chance.shuffle(tags)
        lines.append(f"m,{','.join(tags)} f={number} {T}")
        last[str(name)] = number
    with proxy(varve, lambda number: trouble if number in (1, 4) else "passed") as url:
        done = run("import", "--url", url, stdin="\n".join(lines)).checked()
    assert {record["metric"]["id"]: record["value"] for record in varve.records()} == last
    assert "Imported 12,000 samples" in done.err
    assert trouble == "slow" or "trying again" in done.err


def test_a_server_that_stays_busy_or_is_absent_ends_the_import(varve: Varve) -> None:
    with proxy(varve, lambda _: "refused") as url:
        done = run("import", "--url", url, "--retry-for", "300ms", stdin=f"m f=1 {T}")
    assert done.code == 4 and "stdin:1: HTTP 503: busy" in done.err
    done = run("import", "--url", url, stdin=f"m f=1 {T}")
    assert done.code == 4 and "start `varve serve`" in done.err


def test_a_terminal_shows_progress(varve: Varve, tmp_path: Path) -> None:
    path = saved(tmp_path / "a.lp", f"m,pad={'x' * 1000} f=1 {T}\n" * 40_000)
    with proxy(varve, lambda _: "slow") as url:
        shown = run_on_terminal("import", path, "--url", url)
    assert "[####" in shown and "/s" in shown and " left" in shown


def test_memory_does_not_grow_with_the_input(varve: Varve) -> None:
    megabyte = f"m,pad={'x' * 1000} f=1 {T}\n".encode() * 1000
    peaks = []
    with subprocess.Popen(
        [VARVE, "import"], stdin=subprocess.PIPE, env=environment(VARVE_URL=varve.url)
    ) as process:
        assert process.stdin
        for megabytes in (40, 160):
            process.stdin.writelines([megabyte] * megabytes)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(status.partition("VmHWM:")[2].split()[0]) // 1024)
    assert process.returncode == 0
    assert peaks[1] - peaks[0] < 40


@pytest.mark.shared
def test_the_nab_file_is_stored_as_a_single_write_stores_it(varve: Varve, other: Varve) -> None:
    other.request("POST", "/write", NAB.read_bytes(), {"Content-Encoding": "gzip"}).checked()
    assert "321,206 samples" in varve.run("import", NAB).checked().err
    assert varve.export() == other.export()


def fill_with_tiers(varve: Varve) -> None:
    """Hours, minutes and samples; late samples; and what line protocol cannot spell."""
    varve.stop()
    varve.configure(TIERS)
    varve.start()
    starts = (T0, T0 + DAY + 12 * 3600, T0 + 2 * DAY + 12 * 3600)
    times = [start + second for start in starts for second in range(1, 4000, 3)]
    for host in "ab":
        lines = (f"net,host={host} bytes={t % 977}i,load={t % 13 / 7} {t}" for t in times)
        varve.write("\n".join(lines)).checked()
    varve.write(
        f'm s="=a\\n\\"b\\"",b=true,u=18446744073709551615u,z=-0.0,e=1e300 {T0}', db="lab"
    ).checked()
    odd: list[Value] = [float("inf"), struct.pack("<Q", 0x7FF8000000000123), STALE]
    for start in (T0, starts[2]):
        samples: dict[float, Value] = {start + i: odd[i % 3] for i in range(1, 200)}
        varve.remote_write(series("#odd", samples, time="a\nb\\")).checked()
    varve.compact()
    varve.write(f"net,host=a load=9 {T0 + 30}\nnet,host=a load=9 {T0 - 30}").checked()


def test_export_then_import_gives_the_same_database(varve: Varve, other: Varve) -> None:
    fill_with_tiers(varve)
    exported = varve.run("export").checked().out
    records = [json.loads(line) for line in exported.splitlines()]
    assert {r["value"]["every"] for r in records if r["type"] == "bucket"} == {"1m", "1h"}

    def answers(server: Varve) -> list[Any]:
        queries = ("rate(net_bytes[1h])", "avg_over_time(net_load[1h])", "net_load")
        return [server.graph(query, T0, T0 + 3 * DAY, 3600) for query in queries]

    for _ in range(2):
        other.run("import", stdin=exported).checked()
    for _ in other.each_state():
        assert other.export(format="jsonl") == sorted(exported.splitlines())
        assert answers(other) == answers(varve)

    # Into the database that it came from, it changes nothing.
    varve.run("import", stdin=exported).checked()
    assert varve.export(format="jsonl") == sorted(exported.splitlines())


def test_imported_buckets_reach_aggregates_that_were_stored_before(
    varve: Varve, other: Varve
) -> None:
    fill_with_tiers(varve)
    query = "sum(sum_over_time(net_load[1h]))"
    other.stop()
    other.configure(f'[[aggregate]]\nname = "total"\nquery = "{query}"\nevery = "1h"\n')
    other.start()
    for host in "ab":
        other.compact()
        other.run("import", stdin=varve.run("export", f'{{host="{host}"}}').out).checked()
    span = (T0, T0 + 3 * DAY, 3600)
    expected = dict(varve.graph(query, *span)["{}"])
    for _ in other.each_state():
        assert dict(other.graph("total", *span)["total"]) == pytest.approx(expected)


def test_line_protocol_says_when_it_leaves_something_out(varve: Varve) -> None:
    fill_with_tiers(varve)
    done = varve.run("export", "net_load", "--format", "lp")
    assert done.code == 3 and "--format jsonl" in done.err
    assert sorted(done.out.splitlines()) == varve.export("net_load")
    assert varve.run("export", "net_load", "--format", "lp", "--since", "1d").code == 0


def bucket(**changes: object) -> str:
    value = {
        "every": "1m",
        "end": str(60 * 10**9),
        "count": "2",
        "first_time": "5",
        "last_time": "9",
    }
    figures = {"first": 1, "last": 2, "min": 1, "max": 2, "sum": 3, "reset_sum": 0}
    record = {"metric": {"__name__": "b"}, "time": "9", "type": "bucket"}
    return json.dumps(record | {"value": value | figures | changes})


def test_bad_json_lines_are_refused_one_by_one(varve: Varve) -> None:
    start = '{"metric":{"__name__":"m"},"time":'
    cases = [
        (start + '1,"type":"int","value":5}', None),
        (bucket(), None),
        (bucket(), None),
        (bucket(sum=4), "another bucket"),
        (bucket(every="1h", end=str(3600 * 10**9)), "another bucket"),
        (bucket(every="0"), "'every' must be"),
        (bucket(end="7"), "'end' must be"),
        (bucket(first_time="10"), "'end' must be"),
        (bucket(count="1"), "'count' must be"),
        (bucket(count="6"), "'count' must be"),
        (bucket(min="low"), "'min' must be"),
        (start + '"2","type":"float","value":"NaN","bits":"0x1"}', "'bits' must be"),
        (start + '"2","type":"int","value":1.5}', "'value' must be a whole number"),
        (start + '"2","type":"float","value":1e999}', "too large"),
        (start + '"2","type":"text","value":"a"}', "'type' must be"),
        (start + '"2","type":"int","value":1', "not valid JSON"),
        (start + "[" * 300_000, "more than 204000"),
        ('{"metric":{"__name__":"m","a":1}}', "'a' must be a string"),
        ('{"metric":{"__name__":"m"},"measurement":"n","field":"f"}', "do not spell"),
        ("[]", "not a JSON object"),
    ]
    done = varve.run("import", stdin="\n".join(line for line, _ in cases))
    told = dict(line.split(": ", 1) for line in done.err.splitlines() if line.startswith("stdin"))
    expected = {f"stdin:{number}": words for number, (_, words) in enumerate(cases, 1) if words}
    assert told.keys() == expected.keys()
    assert [told[place] for place, words in expected.items() if words not in told[place]] == []
    assert sorted(record["type"] for record in varve.records()) == ["bucket", "int"]


@pytest.mark.parametrize("form", ["lp", "csv", "jsonl"])
def test_the_smallest_server_takes_a_file_of_many_new_series(tmp_path: Path, form: str) -> None:
    sample = '{"metric":{"__name__":"m","n":"x%d"},"time":"7","type":"float","value":1}'
    line = {"lp": "m,n=%d f=1", "csv": "1700000000,x%d,1", "jsonl": sample}[form]
    lines = ["time,n,f"] * (form == "csv") + [line % n for n in range(100_000)]
    with Varve(tmp_path).with_memory(64) as varve:
        done = varve.run("import", stdin="\n".join(lines)).checked()
        assert "Imported 100,000 samples" in done.err
