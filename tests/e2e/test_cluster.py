"""Several nodes on a real S3-compatible store."""

import gzip
import itertools
import os
import random
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import remote_write
from harness.access import token
from harness.cluster import ACCESS_KEY, SECRET_KEY, Cluster, Store, bucket_table, node
from harness.connection import Reply
from harness.databases import Varve, aggregate_table
from harness.paths import NAB, ROOT, SHARED
from harness.service import StartError, wait_until

pytestmark = pytest.mark.peers

HOUR = 3600
# A round hour two days ago.
T0 = int(time.time()) // HOUR * HOUR - 48 * HOUR
MINUTES = '[[policy]]\nmatch = "m"\nraw = "1d"\ntiers = [{ every = "1m", keep = "30d" }]\n'
SUMS = aggregate_table("sums", "sum(sum_over_time(m[1m]))", "1m")
RAW_SUMS = aggregate_table("raw_sums", "sum(sum_over_time(raw[1m]))", "1m")


@pytest.fixture
def url(store: Store, tmp_path: Path) -> str:
    return store.url_of(tmp_path.name)


@pytest.fixture
def cluster(url: str, tmp_path: Path) -> Iterator[Cluster]:
    with Cluster(tmp_path, url, MINUTES + SUMS + RAW_SUMS) as running:
        yield running


def write(varve: Varve, key: str, samples: dict[int, float]) -> None:
    """Times count from T0."""
    varve.write("".join(f"{key} value={v} {T0 + t}\n" for t, v in samples.items())).checked()


def samples(varve: Varve, selector: str) -> dict[float, float]:
    series = varve.window(f"{selector}[1h]", T0 + HOUR).values()
    return {at - T0: value for points in series for at, value in points}


def delete(varve: Varve, selector: str, **bounds: object) -> Reply:
    return varve.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": selector, **bounds})


def each_state(cluster: Cluster) -> Iterator[None]:
    """Yields with the data on the writers, uploaded, maintained, and read by a new reader."""
    for step in (lambda: None, cluster.a.compact, cluster.compact, cluster.reader.crash_and_start):
        step()
        yield


@pytest.mark.shared
def test_the_reader_passes_the_float_conformance_cases(url: str, tmp_path: Path) -> None:
    front = shlex.join([sys.executable, str(Path(__file__).with_name("cluster_front.py"))])
    runner, cases = SHARED / "tools/promql-conformance", SHARED / "conformance/float"
    serve = f"{front} {tmp_path} {{listen}} {url}"
    command = [sys.executable, str(runner), "--serve", serve, str(cases)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.stdout == "708 passed, 0 failed\n", result.stdout + result.stderr


@pytest.mark.shared
def test_real_series_return_as_from_one_node(cluster: Cluster, varve: Varve) -> None:
    lines = gzip.decompress(NAB.read_bytes()).splitlines(keepends=True)
    varve.write(b"".join(lines), "ns").checked()
    # Each line goes to one writer or to both. Those of one time stay together, and so in order.
    for writer, left_out in zip(cluster.writers, (0, 1), strict=True):
        share = (line for line in lines if int(line.split()[2]) // 10**12 % 3 != left_out)
        writer.write(b"".join(share), "ns").checked()
    expected = varve.export()
    assert len(expected) == 321_157
    assert cluster.reader.export('{__name__=~".*cpu.*"}') == varve.export('{__name__=~".*cpu.*"}')
    for _ in each_state(cluster):
        assert cluster.reader.export() == expected


def test_of_two_writers_that_disagree_the_later_upload_wins(cluster: Cluster) -> None:
    write(cluster.b, "raw", {1: 1, 2: 1})
    write(cluster.a, "raw", {1: 2})
    assert samples(cluster.reader, "raw") == {1: 1, 2: 1}  # Until then, the later name.
    cluster.a.stop()
    cluster.a.start()
    cluster.b.compact()
    write(cluster.a, "raw", {2: 3})
    for _ in each_state(cluster):
        assert samples(cluster.reader, "raw") == {1: 1, 2: 3}


def test_labels_and_metadata_come_from_all_writers(cluster: Cluster) -> None:
    cluster.a.write("x,site=a value=1 1").checked()
    message = remote_write.message([remote_write.series("y", {1: 2}, site="b")])
    body = remote_write.compressed(message + remote_write.metadata_message("y", 2, "Why.", ""))
    cluster.b.request("POST", remote_write.PATH, body, remote_write.HEADERS).checked()
    for _ in each_state(cluster):
        assert cluster.reader.api("labels", {}) == ["__name__", "site"]
        assert cluster.reader.api("label/site/values", {}) == ["a", "b"]
    assert cluster.reader.api("metadata", {})["y"][0]["help"] == "Why."


def test_late_writes_and_deletes_reach_tiers_and_aggregates(cluster: Cluster) -> None:
    for writer in cluster.writers:
        write(writer, "m", dict.fromkeys(range(1, 171), 1))
        write(writer, "raw", {10: 1, 70: 2})
    cluster.compact()
    assert {record["type"] for record in cluster.reader.records("m")} == {"bucket"}
    assert samples(cluster.reader, "sums") == {60: 60, 120: 60, 180: 50}

    write(cluster.b, "m", {175: 100})
    write(cluster.a, "raw", {20: 10, 80: 20})
    assert samples(cluster.reader, "raw_sums") == {60: 11, 120: 22}
    cut = delete(cluster.b, "m", start=T0 + 30, end=T0 + 60)
    assert cut.status == 422 and "cuts through a 1m bucket" in cut.text
    delete(cluster.reader, '{__name__=~"m|raw"}', end=T0 + 60).checked()
    write(cluster.b, "raw", {30: 5})
    for _ in each_state(cluster):
        assert cluster.reader.vector("sum(sum_over_time(m[3m]))", T0 + 180) == {"{}": 210}
        assert samples(cluster.reader, "raw") == {30: 5, 70: 2, 80: 20}
        assert samples(cluster.reader, "raw_sums") == {60: 5, 120: 22}
        assert samples(cluster.reader, "sums") == {60: 60, 120: 60, 180: 50}


def test_nothing_is_answered_or_deleted_without_a_peer(cluster: Cluster) -> None:
    write(cluster.b, "raw", {1: 1})
    cluster.b.kill()
    for reply in (cluster.reader.get("/api/v1/query", {"query": "raw"}), delete(cluster.a, "raw")):
        assert reply.status == 503 and cluster.b.url in reply.text
    cluster.b.start()
    assert samples(cluster.reader, "raw") == {1: 1}
    assert cluster.reader.write("raw value=1").status == 503


def test_a_delete_needs_every_writer_among_the_peers(url: str, tmp_path: Path) -> None:
    with (
        node(tmp_path / "a", bucket_table(url, "a")) as first,
        node(tmp_path / "b", bucket_table(url, "b", "write")) as second,
    ):
        write(second, "raw", {1: 1})
        refused = delete(first, "raw")
        assert refused.status == 503 and 'the writer \\"b\\"' in refused.text
        second.kill()
        second.configure(bucket_table(url, "renamed", "write"))
        second.start()
        first.restart_with(bucket_table(url, "a", peers=[second.url]))
        assert samples(first, "raw") == {1: 1}
        delete(first, "raw").checked()
        assert samples(first, "raw") == {}


def test_writers_outlast_the_store(store: Store, cluster: Cluster) -> None:
    write(cluster.a, "raw", {1: 1})
    cluster.compact()
    store.kill()
    try:
        write(cluster.a, "raw", {2: 2})
        reply = cluster.reader.get("/api/v1/query", {"query": "raw", "time": T0 + 2})
        assert reply.status == 503 and store.url in reply.text
        cluster.a.crash_and_start()
        write(cluster.a, "raw", {3: 3})
        assert cluster.a.request("POST", "/api/v1/admin/compact").status == 503
    finally:
        store.start()
    for _ in each_state(cluster):
        wait_until(lambda: cluster.a.metrics()["varve_store_failing"] == 0, "the store is back")
        cluster.a.compact()
        assert samples(cluster.reader, "raw") == {1: 1, 2: 2, 3: 3}
    for text in (varve.output() + varve.request("GET", "/metrics").text for varve in cluster.nodes):
        assert SECRET_KEY not in text and ACCESS_KEY not in text


def test_s9_kills_lose_nothing_and_double_nothing(store: Store, url: str, tmp_path: Path) -> None:
    rng = random.Random(9)
    done = threading.Event()

    def send(cluster: Cluster) -> int:
        """Tries each batch at one writer after another, and returns how many were acknowledged."""
        writers = itertools.cycle(cluster.writers)
        batch = 0
        while not done.wait(0.01):
            lines = "".join(f"raw,s={s} value={batch} {T0 + batch + 1}\n" for s in range(50))
            while True:
                try:
                    if next(writers).write(lines).status == 204:
                        break
                except (OSError, IndexError):
                    pass
            batch += 1
        return batch

    with Cluster(tmp_path, url, 'upload_every = "1ms"\n' + RAW_SUMS) as cluster:
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send, cluster)
            try:
                for victim in rng.sample(3 * [store, *cluster.nodes], 15):
                    # Compacting makes it likely that an upload is under way.
                    compacting = pool.submit(cluster.compact)
                    time.sleep(rng.random() / 10)
                    victim.kill()
                    victim.start()
                    compacting.exception()
            finally:
                done.set()
        batches = sending.result()
        cluster.compact()
        assert batches > 20
        expected = {float(batch + 1): 50.0 * batch for batch in range(batches)}
        assert samples(cluster.reader, 'raw{s="7"}') == {t: v / 50 for t, v in expected.items()}
        assert sum(samples(cluster.reader, "raw_sums").values()) == sum(expected.values())
        for varve in cluster.nodes:
            varve.stop()
    with node(tmp_path / "empty", bucket_table(url, "a")) as fresh:
        assert len(fresh.export("raw")) == 50 * batches


@pytest.mark.parametrize(("name", "roles"), [("a", "write"), ("other", "maintain")])
def test_a_second_holder_is_fenced_off(url: str, tmp_path: Path, name: str, roles: str) -> None:
    with node(tmp_path / "first", bucket_table(url, "a")) as first:
        with pytest.raises(StartError, match="fenced off: another process is the"):
            node(tmp_path / "second", bucket_table(url, name, roles)).start()
        write(first, "raw", {1: 1})
        first.compact()
        assert samples(first, "raw") == {1: 1}


@pytest.mark.parametrize("settings", ["", MINUTES + SUMS], ids=["samples", "tiers_and_steps"])
def test_a_folder_moves_into_the_bucket(url: str, tmp_path: Path, settings: str) -> None:
    with node(tmp_path / "a", settings) as varve:
        write(varve, "m", dict.fromkeys(range(1, 121), 1))
        write(varve, "raw", {1: 1, 2: 2})
        varve.compact()
        delete(varve, "raw", end=T0 + 1).checked()
        write(varve, "raw", {3: 3})
        before = varve.export(format="jsonl")
        varve.restart_with(bucket_table(url, "a", more=settings))
        assert varve.export(format="jsonl") == before
        varve.compact()
        assert list(varve.data.rglob("*.chunk")) == []
        with pytest.raises(StartError, match="has moved to"):
            varve.restart_with(settings)
        varve.configure(bucket_table(f"{url}-typo", "a"))
        with pytest.raises(StartError, match="-typo/; if it has moved there"):
            varve.start()
        shutil.rmtree(varve.data)
        varve.configure(bucket_table(url, "a", more=settings))
        varve.start()
        assert varve.export(format="jsonl") == before


def test_large_chunks_go_in_parts_and_come_back_by_range(store: Store, tmp_path: Path) -> None:
    rng = random.Random(1)
    by_host = f"http://varve.s3.store.localhost:{store.port}/{tmp_path.name}"
    lines = [f"big,s={s} value={rng.random()} {t}" for s in range(100) for t in range(9000)]
    with node(tmp_path, bucket_table(by_host, "a", more='cache = "1MiB"')) as varve:
        varve.write("\n".join(lines), "ns").checked()
        varve.compact()
        assert list((store.objects / tmp_path.name / "samples").rglob("part.2"))
        varve.crash_and_start()
        assert varve.export('{s="42"}') == sorted(lines[42 * 9000 : 43 * 9000])
        assert varve.metrics()["varve_store_received_bytes_total"] < 2**20
        assert varve.export() == sorted(lines)
        assert sum(path.stat().st_size for path in (varve.data / "cache").iterdir()) <= 2**20


def test_a_damaged_chunk_stays_where_it_can_be_repaired(url: str, tmp_path: Path) -> None:
    with node(tmp_path, "") as varve:
        write(varve, "raw", {1: 1})
        varve.compact()
        [chunk] = varve.data.rglob("*.chunk")
        chunk.write_bytes(chunk.read_bytes().replace(b"raw", b"war"))
        varve.restart_with(bucket_table(url, "a"))
        assert f"{chunk} is damaged" in varve.request("POST", "/api/v1/admin/compact").text
        assert varve.metrics()["varve_unuploaded_chunks"] == 1


def test_peers_need_a_token(url: str, tmp_path: Path) -> None:
    with node(tmp_path / "a", bucket_table(url, "a", more=token("secret"))) as writer:
        write(writer.using("secret"), "raw", {1: 1})
        with node(tmp_path / "r", bucket_table(url, "r", "query", [writer.url])) as reader:
            assert "VARVE_TOKEN" in reader.get("/api/v1/query", {"query": "raw"}).text
            reader.variables["VARVE_TOKEN"] = "secret"
            reader.crash_and_start()
            assert samples(reader, "raw") == {1: 1}


def test_a_wrong_key_or_bucket_stops_the_start(store: Store, url: str, tmp_path: Path) -> None:
    with pytest.raises(StartError, match="404 NoSuchBucket"):
        node(tmp_path, bucket_table(f"{store.url}/absent", "a")).start()
    varve = node(tmp_path, bucket_table(url, "a"))
    varve.variables["AWS_SECRET_ACCESS_KEY"] = "wrong"
    with pytest.raises(StartError, match="403 SignatureDoesNotMatch"):
        varve.start()


def test_a_store_without_conditional_writes_is_refused(tmp_path: Path) -> None:
    class Careless(BaseHTTPRequestHandler):
        def do_PUT(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("ETag", '"1"')
            self.end_headers()

        do_DELETE = do_PUT

    with HTTPServer(("127.0.0.1", 0), Careless) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/varve"
        with pytest.raises(StartError, match=f"{url}/ lacks conditional writes"):
            node(tmp_path, bucket_table(url, "a")).start()
        server.shutdown()
