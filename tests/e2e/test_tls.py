"""HTTPS, as curl, Python and real senders speak it."""

import json
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.access import TLS_TABLE, make_certificate, openssl, token
from harness.connection import Connection
from harness.databases import Varve
from harness.prometheus import NodeExporter, Prometheus, Vmagent
from harness.service import StartError, wait_until

TOKENS = token("owner") + token("sender", "write", '{job="node"}')


@pytest.fixture
def secure(tmp_path: Path) -> Iterator[Varve]:
    server = Varve(tmp_path / "varve")
    server.url = f"https://{server.address}"
    server.secret = "owner"
    server.tls = ssl.create_default_context(cafile=make_certificate(server.folder))
    server.configure(TLS_TABLE + TOKENS)
    with server:
        yield server
        server.stop()


def curl(server: Varve, path: str, *arguments: str) -> str:
    command = ["curl", "-sS", "--noproxy", "*", "--cacert", str(server.folder / "cert.pem")]
    return subprocess.check_output([*command, *arguments, server.url + path], text=True)


def served_certificate(server: Varve) -> str:
    return ssl.get_server_certificate(("127.0.0.1", server.port))


@pytest.mark.parametrize("version", [["--tls-max", "1.2"], ["--tlsv1.3"]])
def test_curl_writes_and_reads(secure: Varve, version: list[str]) -> None:
    lines = "".join(f"m f={n} {n}\n" for n in range(100_000))
    (secure.folder / "lines").write_text(lines)
    upload = [*version, "-w", "%{http_code}", "--data-binary", f"@{secure.folder}/lines"]
    assert curl(secure, "/write", *upload).endswith("401")
    assert curl(secure, "/write", *upload, "-u", "me:owner") == "204"
    export = ["-d", "match[]=m_f", "--oauth2-bearer", "owner"]
    assert curl(secure, "/api/v1/export", *version, *export) == lines
    assert curl(secure, "/api/v1/export", *version, *export, "--compressed") == lines


def test_requests_may_share_a_record_or_span_many(secure: Varve) -> None:
    with secure.connect() as connection:
        bodies = [b"m f=1 1", b"m f=2 2"]
        connection.socket.sendall(
            b"".join(connection.head("POST", "/write", len(body), {}) + body for body in bodies)
        )
        assert [connection.read_reply().status for _ in bodies] == [204, 204]
        lines = b"".join(b"m f=0 %d\n" % n for n in range(3, 1001))
        assert connection.post_chunked("/write", lines, {}).status == 204
    assert len(secure.export()) == 1000


def test_a_reader_that_pauses_gets_every_byte(secure: Varve) -> None:
    note = "x" * 1000
    lines = "".join(f"m,note={note} f={n} {n}\n" for n in range(20_000))
    secure.write(lines, precision="ns").checked()
    with secure.connect() as connection:
        connection.socket.sendall(connection.head("GET", "/api/v1/export?match[]=m_f", 0, {}))
        # For longer than the server waits in one go, so that it must take up a record again.
        time.sleep(2.5)
        assert connection.read_reply().text == lines


def test_a_body_that_is_cut_off_stores_nothing(secure: Varve) -> None:
    with secure.connect() as connection:
        connection.socket.sendall(connection.head("POST", "/write", 100, {}) + b"m f=1 1\n")
    failures = 'varve_write_failures_total{protocol="line"}'
    wait_until(lambda: secure.metrics()[failures] == 1, "the write has failed")
    assert secure.export() == []


def test_plain_http_is_told_to_use_https(secure: Varve) -> None:
    with Connection(secure.port, {"Authorization": "Bearer owner"}) as connection:
        reply = connection.request("POST", "/write", b"m f=1")
    assert (reply.status, "https://" in reply.text) == (400, True)
    assert secure.export() == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_versions_are_refused(secure: Varve) -> None:
    old = ssl.create_default_context(cafile=secure.folder / "cert.pem")
    old.set_ciphers("ALL:@SECLEVEL=0")
    old.minimum_version, old.maximum_version = ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        Connection(secure.port, tls=old)


def test_stalled_handshakes_hold_up_neither_clients_nor_a_stop(secure: Varve) -> None:
    with ExitStack() as stalled:
        for opening in [b"", b"\x16", b"\x16\x03\x01\x02\x00\x01", b"\x16nonsense"] * 25:
            client = stalled.enter_context(socket.create_connection(("127.0.0.1", secure.port)))
            client.sendall(opening)
        assert secure.write("m f=1").status == 204
        assert secure.metrics()["varve_http_connections"] > 75
        secure.stop()


def test_a_reload_renews_the_certificate_and_keeps_connections(secure: Varve) -> None:
    with secure.connect() as connection:
        renewed = make_certificate(secure.folder, "second").read_text()
        assert served_certificate(secure) != renewed
        secure.process.send_signal(signal.SIGHUP)
        wait_until(lambda: served_certificate(secure) == renewed, "the new one is served")
        assert connection.request("POST", "/write", b"m f=1").status == 204


@pytest.mark.concurrent
def test_clients_connect_while_the_certificate_reloads(secure: Varve) -> None:
    def work(number: int) -> None:
        secure.write(f"m f=1 {number}").checked()
        secure.request("POST", "/-/reload").checked()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))
    assert len(secure.export()) == 40


def test_the_chain_is_sent(tmp_path: Path) -> None:
    root = make_certificate(tmp_path / "root", "root")
    middle = make_certificate(tmp_path / "middle", "middle", f"-CA {root} -CAkey ../root/key.pem")
    own = make_certificate(tmp_path, "own", f"-CA {middle} -CAkey middle/key.pem")
    own.write_text(own.read_text() + middle.read_text(), newline="\r\n")
    server = Varve(tmp_path)
    server.tls = ssl.create_default_context(cafile=root)
    server.configure(TLS_TABLE)
    with server:
        assert server.write("m f=1").status == 204


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out key.pem", "key.pem"),
        ("genpkey -algorithm ed25519 -out key.pem", "key.pem"),
        ("genpkey -algorithm ed25519 -aes128 -pass pass:word -out key.pem", "passphrase"),
        ("rand -out cert.pem 100", "cert.pem"),
    ],
)
def test_a_bad_file_stops_a_start_and_changes_nothing_in_a_reload(
    secure: Varve, fault: str, cause: str
) -> None:
    before = served_certificate(secure)
    openssl(secure.folder, fault)
    reply = secure.request("POST", "/-/reload")
    assert (reply.status, cause in reply.text) == (400, True)
    assert served_certificate(secure) == before

    second = Varve(secure.folder / "second")
    second.flags = secure.flags
    with pytest.raises(StartError, match=f"varve.toml:1: .*{cause}"):
        second.start()


@pytest.mark.parametrize(
    "table, cause",
    [
        ("", "takes a restart"),
        (TLS_TABLE.replace("key.pem", "lost.pem"), "No such file"),
        ('[tls]\ncert_file = "cert.pem"\n', "key_file"),
    ],
)
def test_no_reload_falls_back_on_plain_text(secure: Varve, table: str, cause: str) -> None:
    secure.configure(table + TOKENS)
    reply = secure.request("POST", "/-/reload")
    assert (reply.status, cause in reply.text) == (400, True)
    assert secure.write("m f=1").status == 204


@pytest.mark.peers
@pytest.mark.parametrize(
    "credentials",
    [
        {"authorization": {"credentials": "sender"}},
        {"basic_auth": {"username": "prometheus", "password": "sender"}},
    ],
)
def test_prometheus_writes(secure: Varve, tmp_path: Path, credentials: dict[str, object]) -> None:
    with NodeExporter(tmp_path / "exporter") as exporter:
        prometheus = Prometheus(tmp_path / "prometheus", {"node": exporter}, secure)
        trust = {"ca_file": str(secure.folder / "cert.pem")}
        prometheus.sending = {"tls_config": trust, **credentials}
        with prometheus:
            wait_until(lambda: "node_load1" in secure.api("metadata", {}), "metadata has arrived")
    assert secure.vector("count by (job) (node_load1)") == {'{job="node"}': 1}


@pytest.mark.peers
def test_vmagent_keeps_its_data_until_its_token_is_added(secure: Varve, tmp_path: Path) -> None:
    with NodeExporter(tmp_path / "exporter") as exporter:
        vmagent = Vmagent(tmp_path / "vmagent", {"node": exporter}, secure)
        trust = f"-remoteWrite.tlsCAFile={secure.folder}/cert.pem"
        vmagent.flags = [trust, "-remoteWrite.bearerToken=late"]
        with vmagent:
            refused = 'varve_http_requests_total{code="401"}'
            wait_until(lambda: secure.metrics().get(refused), "it has been refused")
            before = time.time()
            secure.configure(TLS_TABLE + TOKENS + token("late", "write"))
            secure.request("POST", "/-/reload").checked()
            wait_until(lambda: secure.vector("up", before), "the refused scrape has arrived")


@pytest.mark.peers
def test_the_influxdb_client_writes(secure: Varve) -> None:
    # Imported here, so that the other tests are collected without it.
    from influxdb import InfluxDBClient
    from influxdb.exceptions import InfluxDBClientError

    trust = str(secure.folder / "cert.pem")
    client = InfluxDBClient("127.0.0.1", secure.port, database="home", ssl=True, verify_ssl=trust)
    assert client.ping()
    with pytest.raises(InfluxDBClientError, match="401"):
        client.write_points(["m f=1 1"], protocol="line")
    client.switch_user("me", "owner")
    client.create_database("home")
    assert client.write_points(["m f=2 2"], protocol="line")
    client.close()
    assert secure.export() == ["m,db=home f=2 2"]


def test_the_command_line_checks_the_certificate_and_sends_its_token(secure: Varve) -> None:
    trusting = {"VARVE_CA_FILE": str(secure.folder / "cert.pem")}
    for variables, words in (({"VARVE_TOKEN": "owner"}, "--ca-file"), (trusting, "VARVE_TOKEN")):
        done = secure.run("import", stdin="m f=1", **variables)
        assert done.code == 1 and words in done.err

    bucket = {"every": "1m", "end": 0, "count": 1, "first_time": 0, "last_time": 0}
    bucket |= dict.fromkeys(["first", "last", "min", "max", "sum", "reset_sum"], 0)
    lines = [
        json.dumps({"metric": {"__name__": "m", "job": job}, "type": "bucket", "value": bucket})
        for job in ("node", "other")
    ]
    done = secure.run("import", stdin="\n".join(lines), VARVE_TOKEN="sender", **trusting)
    assert done.code == 3 and "stdin:2: the token may write only" in done.err
    exported = secure.run("export", VARVE_TOKEN="owner", **trusting).checked().out
    assert json.loads(exported)["metric"]["job"] == "node"
