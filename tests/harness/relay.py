"""Stands between a client and a server on loopback, to see what is asked or to spoil replies."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.connection import Reply
from harness.loopback import Handler, LoopbackServer
from harness.service import Service


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # By names in lower case.
    body: bytes


class Relay(LoopbackServer):
    """As a context manager, passes requests on as they are, so that their signatures hold."""

    def __init__(self, behind: Service) -> None:
        super().__init__(_Handler)
        self.behind = behind
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        # May be replaced at any time.
        self.answer: Callable[[Request], Reply] = self.forward

    def forward(self, request: Request) -> Reply:
        self.requests.append(request)
        headers = {
            name.title(): value
            for name, value in request.headers.items()
            if name not in ("content-length", "expect")
        }
        return self.behind.request(request.method, request.target, request.body, headers)


class _Handler(Handler):
    server: Relay

    def relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.answer(Request(self.command, self.path, headers, body))
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "content-length": str(len(reply.body))}.items():
            if name != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST = do_DELETE = relay
