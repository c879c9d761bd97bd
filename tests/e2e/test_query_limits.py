"""A query that asks too much is stopped and told why, and the server carries on."""

from urllib.parse import urlencode

import pytest

from harness.databases import Varve
from harness.service import wait_until

# Billions of sines, in little memory.
SLOW = {"query": "sum(sum_over_time(sin(wide + time())[5m:5ms]))", "time": 300}


@pytest.fixture(scope="module")
def small(module_varve: Varve) -> Varve:
    module_varve.stop()
    module_varve.flags = ["--memory", "64MiB"]
    module_varve.start()
    module_varve.write("".join(f"wide,id={n} value={n} 0\n" for n in range(50_000))).checked()
    return module_varve


def assert_it_carries_on(varve: Varve) -> None:
    assert varve.write("alive value=1 1").status == 204
    assert varve.vector("alive", 1) == {"alive": 1}


@pytest.mark.parametrize(
    ("query", "step", "status", "limit"),
    [
        ("wide", 0.001, 400, "11000"),
        ("(" * 100_000 + "1" + ")" * 100_000, 1, 422, "1000"),
        ("1" + "+1" * 100_000, 1, 422, "1000"),
        ("wide" + " " * 2**21, 1, 422, "bytes"),
        ("wide", 0.01, 422, "memory"),
        ("sum_over_time(vector(1)[10y:1ms])", 1, 422, "memory"),
    ],
    ids=["points", "nesting", "chain", "length", "answer", "subquery"],
)
def test_a_limit_is_named(small: Varve, query: str, step: float, status: int, limit: str) -> None:
    parameters = {"query": query, "start": 0, "end": 100, "step": step}
    reply = small.post_form("/api/v1/query_range", parameters)
    assert reply.status == status
    assert limit in reply.json()["error"].replace(",", "")
    assert_it_carries_on(small)


def test_a_query_stops_at_its_timeout(small: Varve) -> None:
    reply = small.post_form("/api/v1/query", SLOW | {"timeout": "50ms"})
    assert (reply.status, reply.json()["errorType"]) == (503, "timeout")
    assert_it_carries_on(small)


@pytest.mark.concurrent
def test_a_query_stops_when_its_client_leaves(small: Varve) -> None:
    with small.connect() as connection:
        target = f"/api/v1/query?{urlencode(SLOW)}"
        connection.socket.sendall(connection.head("GET", target, 0, {}))
        wait_until(lambda: small.metrics()["varve_queries_running"] == 1, "the query runs")
        assert_it_carries_on(small)
    wait_until(
        lambda: small.metrics().get('varve_http_requests_total{code="499"}') == 1,
        "the query is canceled",
    )
    wait_until(lambda: small.metrics()["varve_queries_running"] == 0, "its turn is given back")
