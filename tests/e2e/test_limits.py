"""A request that asks too much is stopped and told why, and the server carries on."""

from collections.abc import Iterator
from urllib.parse import urlencode

import pytest

from harness.databases import Varve
from harness.paths import is_sanitized
from harness.service import wait_until
from overload.limits import EXCESSES, MEMORY_MIB, MIB, WIDE

# Billions of sines, in little memory.
SLOW = {"query": "sum(sum_over_time(sin(wide + time())[5m:5ms]))", "time": 300}


@pytest.fixture(scope="module")
def small(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Varve]:
    with Varve(tmp_path_factory.mktemp("varve")).with_memory(MEMORY_MIB) as varve:
        varve.write(WIDE).checked()
        yield varve
        varve.stop()


def assert_it_carries_on(varve: Varve) -> None:
    assert varve.write("alive value=1 1").status == 204
    assert varve.vector("alive", 1) == {"alive": 1}
    assert varve.api("label/__name__/values", {}) == ["alive", "wide"]
    assert is_sanitized() or varve.peak_memory_bytes() <= MEMORY_MIB * MIB


@pytest.mark.parametrize("name", EXCESSES)
def test_a_limit_is_named(small: Varve, name: str) -> None:
    excess = EXCESSES[name]
    reply = excess.prepare()(small)
    assert reply.status == excess.status
    assert excess.phrase in reply.text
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
