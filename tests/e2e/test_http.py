"""Bodies arrive in every way that HTTP allows, and a broken one stores nothing."""

import gzip
import socket
import zlib

import pytest

from harness.databases import Varve

GZIP = {"Content-Encoding": "gzip"}
LINES = b"".join(b"m,host=h%d f=%d 1\n" % (number, number) for number in range(1000))


def test_a_connection_serves_more_requests_even_after_an_error(varve: Varve) -> None:
    with varve.connect() as connection:
        statuses = [
            connection.request("POST", target, body).status
            for target, body in (("/write", b"m"), ("/nowhere", b""), ("/write", LINES))
        ]
    assert statuses == [400, 404, 204]


def test_a_body_may_be_chunked(varve: Varve) -> None:
    with varve.connect() as connection:
        assert connection.post_chunked("/write", LINES, {}).status == 204
    assert len(varve.export()) == 1000


def test_a_client_that_expects_continue_is_asked_for_the_body(varve: Varve) -> None:
    with varve.connect() as connection:
        head = connection.head("POST", "/write", len(LINES), {"Expect": "100-continue"})
        connection.socket.sendall(head)
        assert connection.read_reply().status == 100
        connection.socket.sendall(LINES)
        assert connection.read_reply().status == 204
    assert len(varve.export()) == 1000


@pytest.mark.parametrize("target", ["/api/v1/export?match[]=m_f", "/api/v1/query?query=m_f&time=1"])
def test_a_reply_is_gzipped_on_request(varve: Varve, target: str) -> None:
    assert varve.request("POST", "/write", gzip.compress(LINES), GZIP).status == 204
    packed = varve.request("GET", target, headers={"Accept-Encoding": "gzip"})
    assert packed.headers["content-encoding"] == "gzip"
    assert gzip.decompress(packed.body) == varve.request("GET", target).checked().body


def test_gzip_that_unpacks_past_the_limit_stores_nothing(varve: Varve) -> None:
    """L11"""
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(LINES) + packer.flush(zlib.Z_FULL_FLUSH)
    # After a full flush a piece stands alone, so it can be repeated without packing it again.
    mebibyte = packer.compress(b"\n" * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    reply = varve.request("POST", "/write", start + mebibyte * 3000 + packer.flush(), GZIP)
    assert reply.status == 413
    assert "limit" in reply.json()["error"]
    for _ in varve.each_state():
        assert varve.export() == []


@pytest.mark.parametrize(
    "body",
    [gzip.compress(LINES)[:-10], gzip.compress(LINES)[:-8] + bytes(8), LINES],
    ids=["cut short", "wrong checksum", "not gzip"],
)
def test_broken_gzip_stores_nothing(varve: Varve, body: bytes) -> None:
    """L11"""
    reply = varve.request("POST", "/write", body, GZIP)
    assert reply.status == 400
    assert "gzip" in reply.json()["error"]
    for _ in varve.each_state():
        assert varve.export() == []


def test_an_oversized_request_is_refused_before_its_body_is_sent(varve: Varve) -> None:
    with varve.connect() as connection:
        connection.socket.sendall(connection.head("POST", "/api/v2/write", 2**40, {}))
        reply = connection.read_reply()
    assert (reply.status, reply.json()["code"]) == (413, "request too large")
    assert "limit" in reply.json()["message"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_is_cut_off_stores_nothing(varve: Varve, chunked: bool) -> None:
    with varve.connect() as connection:
        head = connection.head("POST", "/write", None if chunked else len(LINES) + 1, {})
        body = b"%x\r\n%s\r\n" % (len(LINES), LINES) if chunked else LINES
        connection.socket.sendall(head + body)
        connection.socket.shutdown(socket.SHUT_WR)
        reply = connection.read_reply()
    assert reply.status == 400
    assert "body" in reply.json()["error"]
    assert varve.export() == []


def test_a_batch_as_large_as_clients_send_is_taken(varve: Varve) -> None:
    line = b"m,note=" + b"x" * 480 + b" f=1 %d\n"
    body = b"".join(line % number for number in range(110_000))
    assert len(body) > 50 * 2**20
    assert varve.write(body).status == 204
    assert varve.vector("sum(count_over_time(m_f[1w]))", 110_000) == {"{}": 110_000}
