"""Replays the requests of Telegraf's outputs, and the handshakes of InfluxDB's other clients."""

import pytest

from harness import telegraf
from harness.databases import Varve

END = 1_700_000_000


@pytest.mark.parametrize("output", telegraf.WRITE_TARGETS)
def test_a_flush_is_stored_and_a_resent_one_changes_nothing(varve: Varve, output: str) -> None:
    lines = telegraf.history("web-1", END, steps=6)
    expected = sorted(
        f"{measurement},{','.join(sorted([*tags, 'db=telegraf']))} {field} {line.split()[-1]}"
        for line in lines
        for key, fields in [line.rsplit(" ", 1)[0].split(" ", 1)]
        for measurement, *tags in [key.split(",")]
        for field in fields.split(",")
    )
    for _ in range(2):
        assert telegraf.flush(varve, output, lines).status == 204
        assert varve.export() == expected
    assert varve.vector("mem_used_percent", END) == {
        'mem_used_percent{db="telegraf",host="web-1"}': 25
    }


@pytest.mark.parametrize("output", telegraf.WRITE_TARGETS)
def test_a_refusal_is_json_so_that_the_batch_is_not_resent(varve: Varve, output: str) -> None:
    reply = telegraf.flush(varve, output, ["m f=1", "m f="])
    assert (reply.status, reply.headers["content-type"]) == (400, "application/json")
    explanation = reply.json()["message" if output == "influxdb_v2" else "error"]
    assert "partial write" in explanation
    assert "database not found" not in explanation


def test_creating_a_database_succeeds_and_stores_nothing(varve: Varve) -> None:
    reply = varve.post_form("/query", {"q": 'CREATE DATABASE "telegraf"'})
    assert (reply.status, reply.json()) == (200, {"results": [{"statement_id": 0}]})
    assert varve.export() == []


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_ping_names_the_version(varve: Varve, method: str) -> None:
    reply = varve.request(method, "/ping")
    assert reply.status == 204
    assert reply.headers["x-influxdb-build"]
    verbose = varve.request("GET", "/ping?verbose=true").checked().json()
    assert verbose["version"] == reply.headers["x-influxdb-version"]


def test_health_passes(varve: Varve) -> None:
    health = varve.request("GET", "/health").checked().json()
    assert (health["name"], health["status"]) == ("influxdb", "pass")


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_an_empty_write_tests_the_connection(varve: Varve, headers: dict[str, str]) -> None:
    assert varve.request("POST", "/write?db=home", b"", headers).status == 204
