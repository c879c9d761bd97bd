"""Replays the requests of Grafana's Prometheus datasource, and checks what its parser needs."""

from collections.abc import Mapping
from typing import Any

import pytest

from harness import telegraf
from harness.databases import Varve

END = 1_700_000_010
RANGE = {"start": END - 60, "end": END}


@pytest.fixture(scope="module")
def loaded(module_varve: Varve) -> Varve:
    for host in ("web-1", "web-2"):
        telegraf.flush(module_varve, "influxdb", telegraf.history(host, END, steps=30)).checked()
    return module_varve


def ask(varve: Varve, method: str, path: str, parameters: Mapping[str, object]) -> Any:
    send = varve.post_form if method == "POST" else varve.get
    reply = send(f"/api/v1/{path}", parameters)
    assert (reply.status, reply.headers["content-type"]) == (200, "application/json")
    envelope = reply.json()
    assert envelope["status"] == "success"
    assert None not in envelope.values()  # A null stops the parser.
    return envelope["data"]


either_method = pytest.mark.parametrize("method", ["POST", "GET"])


@either_method
def test_the_health_check_passes(loaded: Varve, method: str) -> None:
    data = ask(loaded, method, "query", {"query": "1+1", "time": 4})
    assert data == {"resultType": "scalar", "result": [4, "2"]}


def test_build_information_looks_like_prometheus_and_not_mimir(loaded: Varve) -> None:
    data = ask(loaded, "GET", "status/buildinfo", {})
    assert "features" not in data
    assert set(data) >= {"version", "revision", "branch", "buildUser", "buildDate", "goVersion"}
    assert all(isinstance(value, str) for value in data.values())


def test_the_requests_on_load_get_empty_answers(loaded: Varve) -> None:
    in_milliseconds = {name: seconds * 1000 for name, seconds in RANGE.items()}
    assert ask(loaded, "POST", "query_exemplars", {"query": "test", **in_milliseconds}) == []
    assert ask(loaded, "GET", "rules", {}) == {"groups": []}
    assert ask(loaded, "GET", "metadata", {"limit": 40000}) == {}


@either_method
def test_the_query_builder_finds_names_labels_and_values(loaded: Varve, method: str) -> None:
    look_up = RANGE | {"limit": 40000}
    narrowed = look_up | {"match[]": '{__name__="net_bytes_recv"}'}
    names = ask(loaded, "GET", "label/__name__/values", look_up)
    assert names == sorted(set(names))
    assert {"cpu_usage_idle", "system_uptime_format"} < set(names)
    assert ask(loaded, method, "labels", narrowed) == ["__name__", "db", "host", "interface"]
    assert ask(loaded, "GET", "label/host/values", narrowed) == ["web-1", "web-2"]
    everything = ask(loaded, method, "series", look_up | {"match[]": '{__name__!=""}'})
    assert {labels["__name__"] for labels in everything} == set(names)


@either_method
def test_a_panel_gets_a_matrix_that_can_be_streamed(loaded: Varve, method: str) -> None:
    query = 'rate(net_bytes_recv{host="web-1"}[1m0s])'
    data = ask(loaded, method, "query_range", {"query": query, **RANGE, "step": 30, "timeout": 60})
    assert list(data.items()) == [
        ("resultType", "matrix"),
        (
            "result",
            [
                {
                    "metric": {"db": "telegraf", "host": "web-1", "interface": "eth0"},
                    "values": [[time, "9000"] for time in (END - 60, END - 30, END)],
                }
            ],
        ),
    ]


def test_a_panel_without_data_gets_an_empty_list(loaded: Varve) -> None:
    data = ask(loaded, "POST", "query_range", {"query": "nothing", **RANGE, "step": 15})
    assert data == {"resultType": "matrix", "result": []}
