"""A request past each limit, for a server with `MEMORY_MIB` of memory that holds `WIDE`."""

import gzip
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness import remote_write
from harness.connection import Reply
from harness.databases import Varve

MEMORY_MIB = 128
MIB = 2**20
WIDE = "".join(f"wide,id={n} value={n} 0\n" for n in range(50_000))

Send = Callable[[Varve], Reply]


@dataclass(frozen=True)
class Excess:
    prepare: Callable[[], Send]  # Builds the request, which can take longer than refusing it.
    status: int
    phrase: str


def _post(target: str, body: bytes, headers: Mapping[str, str] | None = None) -> Send:
    return lambda varve: varve.request("POST", target, body, headers)


def _line(text: str) -> Send:
    return _post("/write", text.encode())


def _series(**labels: str) -> Send:
    body = remote_write.body([remote_write.series("m", {1: 1}, **labels)])
    return _post(remote_write.PATH, body, remote_write.HEADERS)


def _remote(content: bytes) -> Send:
    return _post(remote_write.PATH, remote_write.compressed(content), remote_write.HEADERS)


def _form(endpoint: str, parameters: Mapping[str, object]) -> Send:
    return lambda varve: varve.post_form(f"/api/v1/{endpoint}", parameters)


def _graph(query: str, step: float = 1) -> Send:
    return _form("query_range", {"query": query, "start": 0, "end": 100, "step": step})


def _fields(count: int) -> str:
    return ",".join(f"f{n}=1" for n in range(count))


def _tree(depth: int) -> str:
    return f"({_tree(depth - 1)}*{_tree(depth - 1)})" if depth else "1"


_GZIP = {"Content-Encoding": "gzip"}
_COSTLY_REGEX = r'a=~"\\pL{100}"'
_NO_ROOM = "32 MiB of memory"
_TOO_LARGE = "regexes compiled"

EXCESSES = {
    "body": Excess(lambda: _line("\n" * (32 * MIB + 1)), 413, "limit of 32 MiB"),
    "gzip": Excess(lambda: _post("/write", gzip.compress(bytes(MIB)) * 9999, _GZIP), 413, "32 MiB"),
    "snappy": Excess(lambda: _remote(bytes(33 * MIB)), 413, "limit of 32 MiB"),
    "short-lines": Excess(lambda: _line("m v=1\n" * 5_000_000), 413, _NO_ROOM),
    "empty-samples": Excess(
        lambda: _remote(b"\x0a\x80\x80\x80\x08" + b"\x12\x00" * 2**23), 413, _NO_ROOM
    ),
    "new-series": Excess(
        lambda: _line("".join(f"m,a={n},b={n},c={n} v=1\n" for n in range(200_000))), 413, _NO_ROOM
    ),
    "new-names": Excess(lambda: _line(f"{'m' * 60_000} {_fields(50_000)}"), 413, _NO_ROOM),
    "key": Excess(lambda: _line(f"m,a={'x' * MIB} v=1"), 400, "1048576"),
    "tag-value": Excess(lambda: _line(f"m,a={'x' * 65_537} v=1"), 400, "65536"),
    "tags": Excess(lambda: _line(f"m,{_fields(1001)} v=1"), 400, "limit of 1000"),
    "label-value": Excess(lambda: _series(a="x" * 65_537), 400, "65536"),
    "labels": Excess(lambda: _series(**{f"a{n}": "x" for n in range(1001)}), 400, "limit of 1000"),
    "fields": Excess(lambda: _line(f"m {_fields(100_001)}"), 400, "100000"),
    "string": Excess(lambda: _line(f'm v="{"x" * (16 * MIB + 1)}"'), 400, "16777216"),
    "url": Excess(lambda: _post("/api/v1/query?query=" + "1" * MIB, b""), 431, "1024 KiB"),
    "form": Excess(lambda: _graph("1" * 4 * MIB), 413, "limit of 4 MiB"),
    "parameters": Excess(lambda: _form("series", {"match[]": ["m"] * 10_001}), 400, "10000"),
    "query-length": Excess(lambda: _graph("wide" + " " * MIB), 422, "1048576"),
    "nesting": Excess(lambda: _graph("(" * 100_000 + "1" + ")" * 100_000), 422, "1000 levels"),
    "chain": Excess(lambda: _graph("1" + "+1" * 100_000), 422, "1000 levels"),
    "nodes": Excess(lambda: _graph(_tree(17)), 422, _TOO_LARGE),
    "regex": Excess(lambda: _graph(r'm{a=~"\\pL{1000}\\pL{1000}"}'), 422, _TOO_LARGE),
    "regexes": Excess(lambda: _graph(f"m{{{','.join([_COSTLY_REGEX] * 999)}}}"), 422, _TOO_LARGE),
    "selectors": Excess(
        lambda: _form("series", {"match[]": [f"m{{{_COSTLY_REGEX}}}"] * 999}), 400, "the limit"
    ),
    "steps": Excess(lambda: _graph("wide", 0.001), 400, "11000"),
    "answer": Excess(lambda: _graph("wide", 0.01), 422, "memory limit"),
    "selections": Excess(lambda: _graph("+".join(["count(wide)"] * 99)), 422, "memory limit"),
    "subquery": Excess(lambda: _graph("sum_over_time(vector(1)[10y:1ms])"), 422, "memory limit"),
}
