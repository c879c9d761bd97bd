"""Continuous aggregates, as a user of the HTTP API meets them."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from harness.databases import Varve, aggregate_table
from harness.service import wait_until

HOUR = 3600
DAY = 24 * HOUR
NOW = int(time.time())
# A round hour two days ago.
T0 = NOW // HOUR * HOUR - 2 * DAY

SUM = "sum_over_time(m[1m])"
A = aggregate_table("a", SUM, "1m")
ONE_DAY = '[[policy]]\nraw = "1d"\n'
MINUTES = ONE_DAY + 'tiers = [{ every = "1m", keep = "30d" }]\n'
# Fails wherever there are two series of m.
BROKEN = aggregate_table("broken", "m * on () m", "1m")


def write(varve: Varve, key: str, samples: Mapping[int, float]) -> None:
    """Times count from T0."""
    varve.write("".join(f"{key} value={v} {T0 + t}\n" for t, v in samples.items())).checked()


def steps(varve: Varve, selector: str) -> dict[float, float]:
    """The samples of one series, in the hour after T0."""
    found = list(varve.window(f"{selector}[1h]", T0 + HOUR).values())
    assert len(found) <= 1
    return {at - T0: value for points in found for at, value in points}


def delete(varve: Varve, selector: str, **bounds: object) -> None:
    varve.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": selector, **bounds}).checked()


def graph(varve: Varve, query: str, **more: object) -> Any:
    bounds = {"start": T0 + 60, "end": T0 + 600, "step": 60}
    return varve.api("query_range", {"query": query, "stats": "all", **bounds, **more})


def sources(varve: Varve, query: str, **more: object) -> dict[str, Any]:
    return {each.pop("kind"): each for each in graph(varve, query, **more)["stats"]["sources"]}


def status(varve: Varve) -> list[Any]:
    return list(varve.api("status/aggregates", {}))


@pytest.fixture
def summing(varve: Varve) -> Varve:
    varve.restart_with(A)
    return varve


@pytest.fixture
def final(summing: Varve) -> Varve:
    """The step at 60 is 3, and its inputs have expired."""
    write(summing, "m", {10: 1, 20: 2})
    summing.compact()
    summing.reload(ONE_DAY + A).checked()
    summing.compact()
    assert summing.export("m") == []
    return summing


def test_a_late_sample_reaches_a_stored_step(summing: Varve) -> None:
    write(summing, "m", {10: 1})
    summing.compact()
    assert summing.vector("a", T0 + 60) == {"a": 1}
    write(summing, "m", {20: 2})
    for _ in summing.each_state():
        assert summing.vector("a", T0 + 60) == {"a": 3}
        assert summing.vector(SUM, T0 + 60) == {"{}": 3}


def test_a_sample_in_the_future_hides_none_in_the_present(summing: Varve) -> None:
    next_year, lately = (at // 60 * 60 for at in (NOW + 365 * DAY, NOW - 300))
    summing.write(f"m value=9 {next_year - 30}").checked()
    summing.compact()
    summing.write(f"m value=4 {lately - 30}").checked()
    for _ in summing.each_state():
        assert summing.vector("a", lately) == {"a": 4}
        assert summing.vector("a", next_year) == {"a": 9}


def test_a_step_outlives_its_inputs_and_a_resending_of_some(final: Varve) -> None:
    for _ in final.each_state():
        assert final.vector("a", T0 + 60) == {"a": 3}
    final.reload(A).checked()
    write(final, "m", {20: 2})
    for _ in final.each_state():
        assert final.vector("a", T0 + 60) == {"a": 3}
        assert final.vector(SUM, T0 + 60) == {"{}": 2}


def test_only_a_delete_that_names_it_removes_a_final_step(final: Varve) -> None:
    final.reload(A).checked()
    write(final, "m", {70: 5, 130: 6})
    final.compact()
    delete(final, "m", end=T0 + 100)
    assert steps(final, "a") == {60: 3, 180: 6}
    delete(final, "a")
    for _ in final.each_state():
        assert steps(final, "a") == {180: 6}


def test_edits_keep_what_cannot_be_computed_again(final: Varve) -> None:
    final.reload(A).checked()
    write(final, "m", {70: 5})
    final.reload(aggregate_table("a", f"10 * {SUM}", "1m")).checked()
    assert steps(final, "a") == {60: 3, 120: 50}
    final.compact()
    final.reload(ONE_DAY).checked()
    for _ in final.each_state():
        assert steps(final, "a") == {60: 3, 120: 50}
    assert status(final) == []
    final.reload(A).checked()
    assert steps(final, "a")[60] == 3


def test_keep_removes_old_steps(varve: Varve) -> None:
    varve.restart_with(aggregate_table("a", SUM, "1m", 'keep = "1d"'))
    write(varve, "m", {10: 1, DAY + 2 * HOUR + 10: 2})
    varve.compact()
    assert list(varve.window("a[3d]", NOW).values()) == [[(T0 + DAY + 2 * HOUR + 60, 2)]]


def test_a_step_holds_until_the_next(varve: Varve) -> None:
    varve.restart_with(aggregate_table("a", "sum_over_time(m[1h])", "1h", 'labels = { k = "v" }'))
    write(varve, "m,host=x", {-10: 7})
    for _ in varve.each_state():
        held = [varve.vector("a", T0 + at) for at in (-1, 0, HOUR - 1, HOUR)]
        assert held == [{}, {'a{host="x",k="v"}': 7}, {'a{host="x",k="v"}': 7}, {}]
        assert varve.api("series", {"match[]": "a"}) == [{"__name__": "a", "host": "x", "k": "v"}]
        assert varve.api("label/__name__/values", {}) == ["a", "m"]
        assert varve.api("labels", {}) == ["__name__", "host", "k"]
        assert varve.export("a") == [f"a,host=x,k=v value=7 {T0}000000000"]


def test_a_written_sample_stands_in_for_a_step(summing: Varve) -> None:
    write(summing, "m", {10: 1, 70: 2, 130: 3})
    write(summing, "a", {60: 10, 100: 20})
    for _ in summing.each_state():
        assert steps(summing, "a") == {60: 10, 100: 20, 180: 3}
        assert summing.graph(SUM, T0 + 60, T0 + 120, 60) == {"{}": [(T0 + 60, 1), (T0 + 120, 2)]}


def test_steps_are_stored_in_the_background(varve: Varve) -> None:
    varve.restart_with("")
    write(varve, "m", {10: 1})
    varve.reload(A).checked()
    wait_until(lambda: status(varve)[0]["stepsComputed"], "a step is stored")


def test_stats_tell_what_a_query_read(varve: Varve) -> None:
    varve.restart_with("")
    write(varve, "m,a=1,b=2", dict.fromkeys(range(1, 601), 1))
    query = 'sum by (a, b) (sum_over_time(m{a="1",b="2"}[1m]))'
    plain = graph(varve, query)
    assert plain["stats"]["sources"] == [{"kind": "raw", "samples": 600}]
    assert plain["stats"]["samples"] == {"totalQueryableSamples": 600}
    timings = plain["stats"]["timings"]
    assert 0 < timings["evalTotalTime"] <= timings["execTotalTime"]
    assert "stats" not in graph(varve, query, stats="")
    assert varve.api("query", {"query": "1", "stats": "true"})["stats"]["sources"] == []

    varve.reload(aggregate_table("a", query, "1m")).checked()
    varve.compact()
    stored = {"name": "a", "automatic": True, "storedSteps": 10, "evaluatedSteps": 0}
    respelled = '( sum(sum_over_time( m{b="2", a="1"}[60s] )) by (b,a) )'
    for text in (query, respelled, f"2 * {query}"):
        assert sources(varve, text) == {"aggregate": stored}
    assert graph(varve, respelled)["result"] == plain["result"]
    assert sources(varve, "a")["aggregate"]["automatic"] is False
    reasons: list[dict[str, object]] = [{"aggregates": "off"}, {"start": T0 + 61}, {"step": 90}]
    for reason in reasons:
        assert list(sources(varve, query, **reason)) == ["raw"]
    assert varve.get("/api/v1/query", {"query": "a", "aggregates": "no"}).status == 400

    varve.reload(MINUTES).checked()
    varve.compact()
    assert sources(varve, query) == {"tier": {"buckets": 10}}


def test_a_failing_aggregate_shows_its_error_and_holds_only_its_inputs(varve: Varve) -> None:
    varve.restart_with(ONE_DAY + BROKEN + aggregate_table("a", "sum_over_time(n[1m])", "1m"))
    for key in ("m,k=1", "m,k=2", "n"):
        write(varve, key, {10: 1})
    varve.compact()
    broken, healthy = status(varve)
    assert (broken["health"], healthy["health"]) == ("err", "ok")
    assert "duplicate series" in broken["lastError"]
    assert broken["pendingSteps"] > 0
    assert (len(varve.export("m")), varve.export("n"), steps(varve, "a")) == (2, [], {60: 1})
    assert {hold["input"] for hold in broken["heldInputs"]} == {"m"}
    assert varve.api("status/retention", {})["heldInputs"] == broken["heldInputs"]
    (group,) = varve.api("rules", {})["groups"]
    assert [rule.get("lastError") for rule in group["rules"]] == [broken["lastError"], None]
    assert varve.metrics()['varve_aggregate_failing{aggregate="broken"}'] == 1

    assert varve.get("/api/v1/query", {"query": "broken", "time": T0 + 60}).status == 422
    wider = varve.get("/api/v1/query", {"query": '{__name__=~"a|b.+"}', "time": T0 + 60}).json()
    assert [series["metric"] for series in wider["data"]["result"]] == [{"__name__": "a"}]
    assert "broken" in wider["warnings"][0]

    varve.reload(ONE_DAY + aggregate_table("broken", "sum(m)", "1m")).checked()
    varve.compact()
    assert [(each["health"], each["heldInputs"]) for each in status(varve)] == [("ok", [])]
    assert (varve.export("m"), varve.vector("broken", T0 + 60)) == ([], {"broken": 2})


def test_of_two_aggregates_that_collide_the_first_is_read(varve: Varve) -> None:
    varve.restart_with(A + aggregate_table("a", f"2 * {SUM}", "1m"))
    write(varve, "m", {10: 1})
    for _ in varve.each_state():
        assert varve.vector("a", T0 + 60) == {"a": 1}
    varve.compact()
    assert [each["health"] for each in status(varve)] == ["ok", "err"]


@pytest.mark.parametrize(
    "query, cause",
    [("sum(b)", "reads"), ("m @ end()", "end()"), ("m[5m]", "vector"), ("sum(m", "parse error")],
)
def test_a_bad_aggregate_leaves_the_running_ones(summing: Varve, query: str, cause: str) -> None:
    write(summing, "m", {10: 1})
    reply = summing.reload(
        aggregate_table("a", "vector(5)", "1m") + aggregate_table("b", query, "1m")
    )
    assert reply.status == 400
    assert "varve.toml:8: " in reply.text and cause in reply.text
    assert summing.vector("a", T0 + 60) == {"a": 1}


def test_metrics_count_aggregates_and_their_disk(varve: Varve) -> None:
    odd = aggregate_table('q\\"\\\\', SUM, "1m")
    varve.restart_with(odd + A + aggregate_table("a", SUM, "1m", 'labels = { k = "v" }'))
    write(varve, "m", {10: 1})
    varve.compact()
    metrics = varve.metrics()
    assert metrics['varve_aggregate_samples_read_total{aggregate="q\\"\\\\"}'] >= 1
    both = sum(each["stepsComputed"] for each in status(varve)[1:])
    assert metrics['varve_aggregate_steps_computed_total{aggregate="a"}'] == both
    assert metrics['varve_disk_bytes{kind="aggregates"}'] > 0
    kinds = [size for name, size in metrics.items() if name.startswith("varve_disk_bytes")]
    assert varve.api("status/retention", {})["diskBytes"] == sum(kinds)


def test_an_export_moves_final_steps_and_leaves_the_rest_to_follow(
    final: Varve, tmp_path: Path
) -> None:
    recent = NOW // 60 * 60 - 120
    write(final, "m", {recent - T0: 5})
    exported = final.run("export").checked().out
    other = Varve(tmp_path / "other")
    other.configure(ONE_DAY + A)
    with other:
        for _ in range(2):
            other.run("import", stdin=exported).checked()
        write(other, "m", {recent - T0 - 1: 2})
        for _ in other.each_state():
            assert steps(other, "a") == {60: 3}
            assert other.vector("a", recent) == {"a": 7}
    with Varve(tmp_path / "plain") as plain:
        plain.run("import", stdin=exported).checked()
        assert steps(plain, "a") == {60: 3}
