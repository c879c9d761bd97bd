"""An HTTP/1.1 client that costs little, because it shares its cores with the server it times."""

import json
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]  # Names are in lower case.
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)

    def checked(self) -> "Reply":
        """The reply itself if it is a success."""
        if self.status >= 300:
            raise RuntimeError(f"HTTP {self.status}: {self.body[:1000].decode(errors='replace')}")
        return self


class Connection:
    """One kept-alive connection to a port on loopback. Every request carries `headers`."""

    def __init__(
        self, port: int, headers: Mapping[str, str] | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._headers = {"Host": f"127.0.0.1:{port}", **(headers or {})}
        self._input = self.socket.makefile("rb")

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._input.close()
        self.socket.close()

    def request(
        self, method: str, target: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> Reply:
        self.socket.sendall(self.head(method, target, len(body), headers or {}) + body)
        return self.read_reply(has_body=method != "HEAD")

    def post_chunked(self, target: str, body: bytes, headers: Mapping[str, str]) -> Reply:
        """Streams `body` in pieces that end anywhere, as a client that compresses on the fly."""
        self.socket.sendall(self.head("POST", target, None, headers))
        for start in range(0, len(body), 100):
            piece = body[start : start + 100]
            self.socket.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.socket.sendall(b"0\r\n\r\n")
        return self.read_reply()

    def head(
        self, method: str, target: str, length: int | None, headers: Mapping[str, str]
    ) -> bytes:
        """A request up to its body, which is chunked if it has no `length`."""
        framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
        lines = [f"{method} {target} HTTP/1.1", framing]
        lines += [f"{name}: {value}" for name, value in {**self._headers, **headers}.items()]
        return "\r\n".join([*lines, "", ""]).encode()

    def read_reply(self, has_body: bool = True) -> Reply:
        status = int(self._read_line().split()[1])
        headers = {}
        while line := self._read_line():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        if not has_body or status in (100, 204):
            return Reply(status, headers, b"")
        if headers.get("transfer-encoding") == "chunked":
            return Reply(status, headers, self._read_chunks())
        return Reply(status, headers, self._read(int(headers["content-length"])))

    def _read_chunks(self) -> bytes:
        chunks = []
        while size := int(self._read_line(), 16):
            chunks.append(self._read(size))
            self._read_line()
        self._read_line()
        return b"".join(chunks)

    def _read_line(self) -> str:
        line = self._input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the server closed the connection")
        return line[:-2].decode("latin-1")

    def _read(self, size: int) -> bytes:
        data = self._input.read(size)
        if len(data) < size:
            raise ConnectionError("the server closed the connection inside a body")
        return data
