"""Queries see exactly what was written, in the shapes that Prometheus's API has."""

import random
from collections import defaultdict

import pytest

from harness.databases import Varve


def test_a_write_is_visible_to_the_next_query(varve: Varve) -> None:
    """Q1"""
    assert varve.write("m value=7", "ns").status == 204
    for _ in varve.each_state():
        assert varve.vector("m") == {"m": 7}


def test_each_of_many_quick_writes_is_visible_at_once(varve: Varve) -> None:
    for number in range(200):
        assert varve.write(f"m value={number}", "ns").status == 204
        assert varve.vector("m") == {"m": number}


def test_matchers_see_a_missing_label_as_empty(varve: Varve) -> None:
    """Q2"""
    assert varve.write("m value=1 1\nm,a=x value=2 1\nm,a=y value=3 1").status == 204
    for _ in varve.each_state():
        assert varve.vector('m{a=~"x|",b=~"z|"}', 1) == {"m": 1, 'm{a="x"}': 2}
        assert varve.vector('m{a!~"|x"}', 1) == {'m{a="y"}': 3}


def test_look_ups_honour_their_time_range(varve: Varve) -> None:
    """Q3"""
    assert varve.write("m,h=a,old=1 value=1 100\nm,h=b value=1 7200").status == 204
    late = {"start": 7000, "end": 7300}
    for _ in varve.each_state():
        assert varve.api("label/h/values", late) == ["b"]
        assert varve.api("label/h/values", {}) == ["a", "b"]
        assert varve.api("labels", late) == ["__name__", "h"]
        assert varve.api("series", {"match[]": "m", **late}) == [{"__name__": "m", "h": "b"}]


def test_an_instant_has_the_newest_sample_whatever_its_pace_and_place(varve: Varve) -> None:
    chance = random.Random(1)
    samples: dict[str, dict[int, int]] = defaultdict(dict)
    for load in range(3):
        varve.compact()
        lines = []
        for series in range(60):
            first = chance.randrange(900)
            for time in range(first, first + chance.randrange(400), chance.choice((1, 15, 200))):
                samples[f'm{{s="{series}"}}'][time] = value = 10 * time + load
                lines.append(f"m,s={series} value={value} {time}")
        varve.write("\n".join(lines)).checked()
    for _ in varve.each_state():
        for now in range(0, 1600, 37):
            seen = {key: [t for t in of if now - 300 < t <= now] for key, of in samples.items()}
            assert varve.vector("m", now) == {
                key: samples[key][max(times)] for key, times in seen.items() if times
            }


def test_the_step_does_not_change_the_lookback(varve: Varve) -> None:
    """Q4"""
    assert varve.write("m value=1 0\nm value=2 1000").status == 204
    for _ in varve.each_state():
        assert varve.graph("m", 7, 1207, 400) == {"m": [(7, 1), (1207, 2)]}


def test_answers_have_the_shape_of_their_type(varve: Varve) -> None:
    """Q5"""
    assert varve.write("m value=1 10\nm value=2 20").status == 204
    metric = {"__name__": "m"}
    for _ in varve.each_state():
        for query, time, kind, result in (
            ("1+1", 5, "scalar", [5, "2"]),
            ('"text"', 5, "string", [5, "text"]),
            ("m", 60.25, "vector", [{"metric": metric, "value": [60.25, "2"]}]),
            ("m[1m]", 60, "matrix", [{"metric": metric, "values": [[10, "1"], [20, "2"]]}]),
        ):
            data = varve.api("query", {"query": query, "time": time})
            assert data == {"resultType": kind, "result": result}


def test_names_with_dots_work_everywhere(varve: Varve) -> None:
    """Q6"""
    assert varve.write("m,host.name=a value=1 1\ndisk.io read=2 1").status == 204
    for _ in varve.each_state():
        assert varve.vector('sum by ("host.name") (m)', 1) == {'{host.name="a"}': 1}
        assert varve.vector('{"disk.io_read"}', 1) == {"disk.io_read": 2}
        assert varve.api("label/host.name/values", {}) == ["a"]
        assert varve.api("label/U__host_2e_name/values", {}) == ["a"]


@pytest.fixture(scope="module")
def loaded(module_varve: Varve) -> Varve:
    lines = (f"m,h={host} value={time} {time}" for host in "abc" for time in range(0, 601, 60))
    module_varve.write("\n".join([*lines, "other value=1 0"])).checked()
    return module_varve


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [
        ("60", "240", "90"),
        ("60.0004", "2.4e2", "1m30s"),
        ("1970-01-01T00:01:00Z", "1970-01-01T01:04:00.000+01:00", "90000ms"),
    ],
)
def test_times_and_steps_have_many_spellings(
    loaded: Varve, start: str, end: str, step: str
) -> None:
    data = loaded.api(
        "query_range", {"query": 'm{h="a"}', "start": start, "end": end, "step": step}
    )
    assert data["result"][0]["values"] == [[60, "60"], [150, "120"], [240, "240"]]


def test_bounds_beyond_the_range_of_time_are_clamped(loaded: Varve) -> None:
    assert loaded.api("label/h/values", {"start": -9e18, "end": 9e18}) == ["a", "b", "c"]


def test_the_lookback_can_be_set(loaded: Varve) -> None:
    def found(lookback: str) -> int:
        parameters = {"query": "other", "time": 1000, "lookback_delta": lookback}
        return len(loaded.api("query", parameters)["result"])

    assert (found("1000"), found("1h")) == (0, 1)


def test_selectors_add_up_and_a_limit_cuts_with_a_warning(loaded: Varve) -> None:
    union = {"match[]": ['m{h="a"}', 'm{h=~"a|b"}', "other"]}
    assert len(loaded.api("series", union | {"limit": 0})) == 3
    cut = loaded.get("/api/v1/series", union | {"limit": 2}).json()
    assert (len(cut["data"]), cut["warnings"]) == (2, ["results truncated due to limit"])


def test_an_export_honours_its_selector_and_range(loaded: Varve) -> None:
    assert loaded.export('m{h="b"}', start=120, end=180) == [
        "m,h=b value=120 120000000000",
        "m,h=b value=180 180000000000",
    ]


def test_the_status_names_the_heaviest_metric(loaded: Varve) -> None:
    assert loaded.api("status/tsdb", {})["seriesCountByMetricName"][0] == {"name": "m", "value": 3}


def test_a_query_is_formatted(loaded: Varve) -> None:
    assert loaded.api("format_query", {"query": "sum( m )by(h)/2"}) == "sum by (h) (m) / 2"


def test_a_doubtful_query_is_answered_with_a_note(loaded: Varve) -> None:
    def notes(query: str, kind: str) -> str:
        return " ".join(loaded.get("/api/v1/query", {"query": query, "time": 600}).json()[kind])

    assert "might not be a counter" in notes("rate(m[5m])", "infos")
    assert "between 0 and 1" in notes("quantile(2, m)", "warnings")


@pytest.mark.parametrize(
    ("path", "parameters", "explanation"),
    [
        ("query", {"query": "sum(m"}, "1:6"),
        ("query", {"query": "1 + rat(m[5m])"}, "1:5"),
        ("query", {"query": "avg_over_tim(m[5m])"}, "avg_over_time"),
        ("query", {"query": "rate(m)"}, "range vector"),
        ("query", {"query": "m", "time": "noon"}, "time"),
        ("query_range", {"query": "m", "start": 2, "end": 1, "step": 1}, "end"),
        ("query_range", {"query": "m", "start": 1, "end": 2, "step": 0}, "step"),
        ("series", {}, "match[]"),
        ("series", {"match[]": '{h=""}'}, "empty"),
    ],
)
def test_a_wrong_request_is_explained(
    loaded: Varve, path: str, parameters: dict[str, object], explanation: str
) -> None:
    reply = loaded.post_form(f"/api/v1/{path}", parameters)
    assert (reply.status, reply.json()["errorType"]) == (400, "bad_data")
    assert explanation in reply.json()["error"]


def test_a_query_that_cannot_be_evaluated_is_an_execution_error(loaded: Varve) -> None:
    reply = loaded.get("/api/v1/query", {"query": "other + on () m", "time": 0})
    assert (reply.status, reply.json()["errorType"]) == (422, "execution")
