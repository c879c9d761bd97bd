"""To a token with a `match`, the server is one that holds nothing else."""

import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import remote_write
from harness.access import token
from harness.databases import Varve
from harness.query_api import EVERYTHING
from harness.remote_write import series

DELETE = "/api/v1/admin/tsdb/delete_series"
# Each match, and the same in Python.
MATCHES: dict[str, Callable[[dict[str, str]], object]] = {
    '{db="home"}': lambda labels: labels.get("db") == "home",
    '{db!="work"}': lambda labels: labels.get("db") != "work",
    '{db=~"ho.*|",host!~"b|c"}': lambda labels: re.fullmatch("ho.*|", labels.get("db", ""))
    and labels.get("host") not in ("b", "c"),
    '{__name__=~"cpu.*"}': lambda labels: labels["__name__"].startswith("cpu"),
    'mem_used{host=""}': lambda labels: labels["__name__"] == "mem_used" and "host" not in labels,
}
TOKENS = token("owner") + "".join(token(match, match=match) for match in MATCHES)


@pytest.fixture
def owner(tmp_path: Path) -> Iterator[Varve]:
    """Each of MATCHES is also the secret of the token that has it."""
    server = Varve(tmp_path / "guarded")
    server.secret = "owner"
    server.configure(TOKENS)
    with server:
        yield server
        server.stop()


@pytest.fixture
def home(owner: Varve) -> Varve:
    return owner.using('{db="home"}')


def samples() -> Iterator[tuple[dict[str, str], str]]:
    """The labels of a series, and a line of it."""
    chance = random.Random(1)
    for time in range(200):
        measurement, field = chance.choice(["cpu", "mem"]), chance.choice(["used", "free", "value"])
        tags = {"db": chance.choice(["home", "hotel", "work", ""])}
        tags["host"] = chance.choice(["a", "b", "c", ""])
        tags["badge"] = "7" if tags["db"] == "work" else ""
        tags = {name: value for name, value in tags.items() if value}
        key = ",".join([measurement, *(f"{name}={value}" for name, value in tags.items())])
        name = measurement if field == "value" else f"{measurement}_{field}"
        yield {"__name__": name, **tags}, f"{key} {field}={time} {time}"


def all_that_can_be_read(server: Varve) -> list[Any]:
    queries = [
        "cpu_used",
        '{db="work"}',
        '{db=~".+"} > 100',
        'count by (db, host) ({__name__=~".+"})',
        'absent(cpu{db="work"})',
        "max_over_time(sum(mem_used)[2m:10s] offset 10s)",
        'sum by (db) (count_over_time(cpu_free{db!="home"}[1h] @ 200))',
    ]
    selectors: list[list[str]] = [[], ['{db="work"}'], ['{db="work"}', "mem_used"]]
    census = server.api("status/tsdb", {"limit": 1000})
    return [
        [server.graph(query, 0, 300, 20) for query in queries],
        [server.vector(query, 200) for query in queries],
        [
            server.api(path, {"match[]": match})
            for path in ("labels", "label/db/values", "label/__name__/values", "label/badge/values")
            for match in selectors
        ],
        sorted(map(json.dumps, server.api("series", {"match[]": EVERYTHING}))),
        [server.export(format=kind) for kind in ("lp", "jsonl", "csv")],
        server.export('{db="work"}'),
        server.get("/query", {"q": "SHOW DATABASES"}).checked().json(),
        census.pop("headStats")["numSeries"],
        census,
    ]


@pytest.mark.parametrize("match", MATCHES)
def test_reads_equal_those_of_a_server_with_only_its_series(
    owner: Varve, varve: Varve, match: str
) -> None:
    owner.write("\n".join(line for _, line in samples())).checked()
    varve.write("\n".join(line for labels, line in samples() if MATCHES[match](labels))).checked()
    assert 0 < len(varve.export()) < len(owner.export())
    expected = all_that_can_be_read(varve)
    for _ in owner.each_state():
        assert all_that_can_be_read(owner.using(match)) == expected


@pytest.mark.parametrize("match", MATCHES)
def test_writes_and_deletes_reach_only_its_series(owner: Varve, varve: Varve, match: str) -> None:
    everything = "\n".join(line for _, line in samples())
    own = [line for labels, line in samples() if MATCHES[match](labels)]
    varve.write("\n".join(own)).checked()
    for _ in range(2):
        reply = owner.using(match).write(everything)
        assert reply.status == 400
        assert f"{len(own)} lines stored, {200 - len(own)} refused" in reply.text
        assert owner.export() == varve.export()
        # The second time, the server knows every key from a writer that was allowed it.
        owner.write(everything).checked()
        others = sorted(set(owner.export()) - set(varve.export()))
        owner.using(match).post_form(DELETE, {"match[]": [EVERYTHING, '{db="work"}']}).checked()
        assert owner.export() == others
        owner.post_form(DELETE, {"match[]": EVERYTHING}).checked()


def test_no_way_of_naming_the_database_leaves_the_match(owner: Varve, home: Varve) -> None:
    for reply in (
        home.write("m f=1 1"),
        home.write("m f=1 1", db="work"),
        home.write("m f=1 1", db="home", rp="weekly"),
        home.write("m,db=home f=1 1", bucket="work"),
        home.remote_write(series("m", {1: 1}, db="work")),
    ):
        assert reply.status == 403
        assert 'may write only {db="home"}' in reply.text
    assert home.write("m,db=home,db=work f=1 1").status == 400
    assert home.write("m,db=home f=1 1\nm f=1 1", accept_partial="false").status == 400
    assert owner.export() == []

    home.write("m,db=work f=1 1", db="home").checked()
    reply = home.remote_write(series("n", {1: 1}, db="home"), series("n", {1: 2}, db="work"))
    assert (reply.status, "1 sample stored, 1 refused" in reply.text) == (400, True)
    assert owner.vector(EVERYTHING, 1) == {
        'm_f{db="home",exported_db="work"}': 1,
        'n{db="home"}': 1,
    }


def test_a_line_with_one_foreign_field_is_refused_whole(owner: Varve) -> None:
    confined = owner.using('mem_used{host=""}')
    assert confined.write("mem used=1,free=2 1").status == 403
    assert confined.remote_write(series("mem_free", {1: 1})).status == 403
    assert confined.remote_write(series("mem_used", {2: 3})).status == 204
    assert owner.window(f"{EVERYTHING}[1m]", 2) == {"mem_used": [(2, 3)]}


def test_a_reload_that_narrows_the_match_holds_for_known_keys(owner: Varve, home: Varve) -> None:
    home.write("m,host=a f=1 1", db="home").checked()
    owner.configure(token("owner") + token('{db="home"}', match='{db="home",host="b"}'))
    owner.request("POST", "/-/reload").checked()
    assert home.write("m,host=a f=2 2", db="home").status == 403
    assert home.export() == []


def test_descriptions_go_with_the_series(owner: Varve, home: Varve) -> None:
    def describe(sender: Varve, name: str, text: str) -> None:
        body = remote_write.compressed(remote_write.metadata_message(name, 1, text, ""))
        sender.request("POST", remote_write.PATH, body, remote_write.HEADERS).checked()

    def descriptions(reader: Varve) -> dict[str, list[str]]:
        families = reader.api("metadata", {})
        return {name: [one["help"] for one in families[name]] for name in families}

    owner.write("jobs_total,db=home value=1\njobs_total,db=work value=1\npay,db=work value=1")
    describe(owner, "jobs", "For all.")
    describe(owner, "pay", "Not for home.")
    describe(home, "jobs", "Of home.")
    describe(home, "pay", "Home has no such series.")
    describe(owner.using('mem_used{host=""}'), "jobs", "Nor has this token.")
    for _ in owner.each_state():
        assert descriptions(home) == {"jobs": ["For all.", "Of home."]}
        assert descriptions(owner) == {"jobs": ["For all.", "Of home."], "pay": ["Not for home."]}


def test_it_neither_creates_nor_sees_other_databases(owner: Varve, home: Varve) -> None:
    owner.post_form("/query", {"q": "CREATE DATABASE work"}).checked()
    assert home.post_form("/query", {"q": "CREATE DATABASE hotel"}).status == 403
    home.post_form("/query", {"q": "CREATE DATABASE home"}).checked()
    (result,) = home.get("/query", {"q": "SHOW DATABASES"}).json()["results"]
    assert result["series"][0]["values"] == [["home"]]


def test_what_concerns_the_whole_server_is_closed_to_it(owner: Varve, home: Varve) -> None:
    for method, path in (
        ("GET", "/metrics"),
        ("GET", "/api/v1/status/retention"),
        ("GET", "/api/v1/status/jobs"),
        ("POST", "/api/v1/admin/compact"),
        ("POST", "/-/reload"),
    ):
        reply = home.request(method, path)
        assert (reply.status, "without a match" in reply.text) == (403, True)
    owner.write("m f=1 1", db="work").checked()
    owner.compact()
    assert set(home.api("status/tsdb", {})["headStats"].values()) == {0}
