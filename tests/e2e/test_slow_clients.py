"""Clients that idle, stall or do not read hold up nobody."""

import re
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest

from harness.databases import Varve
from harness.query_api import EVERYTHING
from harness.service import wait_until

pytestmark = pytest.mark.concurrent

CONNECTIONS = "varve_http_connections"


def test_others_are_served_while_clients_stall_at_every_stage(varve: Varve) -> None:
    note = "x" * 1000
    varve.write("".join(f"big,note={note} f=1 {n}\n" for n in range(20_000))).checked()
    openings = [
        b"",
        b"POST /write HTTP/1.1\r\nContent-",
        b"POST /write HTTP/1.1\r\nContent-Length: 50000000\r\n\r\nstalled f=1\n",
        b"POST /write HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nc\r\nstalled f=1\n\r\n",
        b"POST /api/v1/query HTTP/1.1\r\nContent-Length: 100\r\n\r\nquery=",
        b"GET /api/v1/export?match[]=big_f HTTP/1.1\r\n\r\n",
    ]
    with ExitStack() as stalled:
        for opening in openings * 20:
            stalled.enter_context(varve.connect()).socket.sendall(opening)
        wait_until(lambda: varve.metrics()[CONNECTIONS] > 100, "they are connected")
        assert varve.write("".join(f"m f={n} {n}\n" for n in range(100_000))).status == 204
        assert varve.vector("m_f", 7) == {"m_f": 7}
        varve.compact()
        # So it was not their timeout that let the others through.
        assert varve.metrics()[CONNECTIONS] > 100
    assert varve.export("stalled_f") == []


def test_idle_connections_make_way_when_descriptors_are_few(tmp_path: Path) -> None:
    class Cramped(Varve):
        def command(self) -> list[str | Path]:
            return ["sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *super().command()]

    with Cramped(tmp_path) as varve, ExitStack() as idle:
        for _ in range(400):
            idle.enter_context(varve.connect())

        # Newcomers hear 503 until the others have been idle for a moment.
        def admitted(method: str, target: str, body: bytes = b"") -> str:
            replies = []

            def gets_in() -> bool:
                replies.append(varve.request(method, target, body))
                return "at its limit of 128 connections" not in replies[-1].text

            wait_until(gets_in, f"{target} gets through")
            return replies[-1].checked().text

        admitted("POST", "/write", b"m f=1 1")
        admitted("POST", "/api/v1/admin/compact")
        assert (
            admitted("GET", "/api/v1/export?" + urlencode({"match[]": EVERYTHING})) == "m f=1 1\n"
        )
        [count] = re.findall(rf"(?m)^{CONNECTIONS} (\d+)", admitted("GET", "/metrics"))
        assert int(count) <= 128 + 64
        varve.stop()
