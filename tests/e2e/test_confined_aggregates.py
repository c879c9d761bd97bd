"""Aggregates are computed from everybody's series, and a token with a `match` sees only its own."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.access import token
from harness.connection import Reply
from harness.databases import Varve, aggregate_table
from harness.query_api import EVERYTHING

T0 = int(time.time()) // 3600 * 3600 - 86400
TIMES = [T0 + 60, T0 + 120]
SETTINGS = (
    token("owner")
    + token("home", match='{db="home"}')
    + aggregate_table("total", "sum(m)", "1m")
    + aggregate_table("by_db", "sum by (db) (m)", "1m")
)
# It fails with the labels of two series of `pay`.
BROKEN = aggregate_table("secret_rule", "m * on () group_left pay", "1m")


@pytest.fixture
def owner(tmp_path: Path) -> Iterator[Varve]:
    server = Varve(tmp_path)
    server.secret = "owner"
    server.configure(SETTINGS)
    with server:
        for db, value in (("home", 1), ("work", 10)):
            server.write("\n".join(f"m value={value} {at}" for at in TIMES), db=db).checked()
        yield server
        server.stop()


@pytest.fixture
def home(owner: Varve) -> Varve:
    return owner.using("home")


def ask(server: Varve, query: str) -> Reply:
    bounds = {"start": TIMES[0], "end": TIMES[-1], "step": 60}
    return server.get("/api/v1/query_range", {"query": query, "stats": "all", **bounds})


def values(server: Varve, query: str) -> dict[str, list[float]]:
    graph = server.graph(query, TIMES[0], TIMES[-1], 60)
    return {name: [value for _, value in points] for name, points in graph.items()}


def sources(server: Varve, query: str) -> Any:
    return ask(server, query).checked().json()["data"]["stats"]["sources"]


def test_stored_steps_never_stand_in_for_its_expression(owner: Varve, home: Varve) -> None:
    owner.compact()
    assert [one["name"] for one in sources(owner, "sum(m)") if one.get("automatic")] == ["total"]
    assert values(owner, "sum(m)") == {"{}": [11, 11]}
    assert values(home, "sum(m)") == {"{}": [1, 1]}
    assert values(home, "sum by (db) (m)") == {'{db="home"}': [1, 1]}


def test_read_by_name_its_own_labels_must_satisfy_the_match(owner: Varve, home: Varve) -> None:
    for _ in owner.each_state():
        assert values(owner, "total") == {"total": [11, 11]}
        assert values(home, "total") == {}
        assert values(home, "by_db") == {'by_db{db="home"}': [1, 1]}
        assert home.api("label/__name__/values", {}) == ["by_db", "m"]
        assert home.api("label/db/values", {"match[]": "by_db"}) == ["home"]
        assert {line.split()[0] for line in home.export()} == {"by_db,db=home", "m,db=home"}


def test_stats_tell_nothing_of_what_an_aggregate_read(owner: Varve, home: Varve) -> None:
    # No step in the future is stored, so this one is evaluated from both databases.
    future = int(time.time()) // 60 * 60 + 3600
    owner.write(f"m,db=home value=2 {future}").checked()

    def stats(server: Varve) -> Any:
        data = server.api("query", {"query": "by_db", "time": future, "stats": "all"})
        return data["stats"]["sources"]

    before = stats(owner), stats(home)
    owner.write("\n".join(f"m,db=work,n={n} value=1 {future}" for n in range(9))).checked()
    assert stats(owner) != before[0]
    assert stats(home) == before[1]
    assert home.vector("by_db", future) == {'by_db{db="home"}': 2}


def test_a_failure_names_neither_the_aggregate_nor_its_inputs(owner: Varve, home: Varve) -> None:
    owner.write(f"pay,who=secret_a value=1 {T0}\npay,who=secret_b value=1 {T0}").checked()
    owner.configure(SETTINGS + BROKEN)
    owner.request("POST", "/-/reload").checked()

    def replies(server: Varve) -> list[Reply]:
        by_name = {"match[]": "secret_rule"}
        paths = ["series", "labels", "label/db/values", "export", "status/tsdb"]
        lookups = [server.get(f"/api/v1/{path}", by_name) for path in paths]
        return [ask(server, '{db="home"}'), ask(server, "secret_rule"), *lookups]

    for told, untold in zip(replies(owner), replies(home)):
        assert "secret_a" in told.text
        assert untold.status == told.status
        assert "an aggregate" in untold.text
        assert "secret" not in untold.text


def test_it_is_shown_no_rule(owner: Varve, home: Varve) -> None:
    assert "sum by (db) (m)" in owner.get("/api/v1/rules", {}).checked().text
    assert home.api("rules", {}) == {"groups": []}
    assert len(owner.api("status/aggregates", {})) == 2
    assert home.get("/api/v1/status/aggregates", {}).status == 403


def test_it_neither_writes_nor_deletes_the_steps_of_others(owner: Varve, home: Varve) -> None:
    owner.compact()
    assert home.write(f"total value=0 {TIMES[0]}\nby_db,db=work value=0 {TIMES[0]}").status == 403
    home.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": EVERYTHING}).checked()
    for _ in owner.each_state():
        assert values(owner, '{__name__=~"total|by_db"}') == {
            "total": [10, 10],
            'by_db{db="work"}': [10, 10],
        }
