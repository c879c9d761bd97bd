"""Tiers, expiry and deletes, as a user of the HTTP API meets them."""

import math
import random
import re
import signal
import time
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

import pytest

from harness import remote_write
from harness.connection import Reply
from harness.databases import Varve
from harness.query_api import EVERYTHING
from harness.service import StartError, wait_until

HOUR = 3600
DAY = 24 * HOUR
NOW = int(time.time())
# A round hour two days ago.
T0 = NOW // HOUR * HOUR - 2 * DAY
SECONDS = range(1, 601)


def policy(settings: str, match: str = EVERYTHING) -> str:
    return f"[[policy]]\nmatch = '{match}'\n{settings}\n"


MINUTES = policy('raw = "1d"\ntiers = [{ every = "1m", keep = "30d" }]')


def delete(varve: Varve, selector: str, **bounds: object) -> Reply:
    parameters = urlencode({"match[]": selector, **bounds})
    return varve.request("POST", f"/api/v1/admin/tsdb/delete_series?{parameters}")


def write(varve: Varve, key: str, samples: Mapping[int, float]) -> None:
    """Times count from T0."""
    varve.write("".join(f"{key} value={v} {T0 + t}\n" for t, v in samples.items())).checked()


def value(varve: Varve, query: str, at: int) -> float:
    [only] = varve.vector(query, T0 + at).values()
    return only


def infos(varve: Varve, query: str, at: int) -> list[str]:
    reply = varve.get("/api/v1/query", {"query": query, "time": T0 + at}).checked()
    return list(reply.json().get("infos", []))


def samples_exported(varve: Varve) -> list[str]:
    return [line for line in varve.export() if not line.startswith("#")]


def through_downsampling(varve: Varve) -> Iterable[None]:
    """Yields in each state, and then makes sure that the raw data was indeed replaced."""
    yield from varve.each_state()
    assert samples_exported(varve) == []


@pytest.fixture
def tiered(varve: Varve) -> Varve:
    varve.restart_with(MINUTES)
    return varve


def test_d1_short_windows_and_instants_have_answers(tiered: Varve) -> None:
    write(tiered, "c", {t: t for t in SECONDS})
    for _ in through_downsampling(tiered):
        assert value(tiered, "c", 300) == 300
        assert value(tiered, "rate(c[30s])", 300) == pytest.approx(1)
    assert "approximate" in " ".join(infos(tiered, "rate(c[30s])", 300))
    assert "approximate" not in " ".join(infos(tiered, "rate(c[1m])", 300))
    assert infos(tiered, "c", 300) == []


def test_d2_sum_adds_values_and_not_buckets(tiered: Varve) -> None:
    for host in "ab":
        write(tiered, f"g,host={host}", dict.fromkeys(SECONDS, 5))
    for _ in through_downsampling(tiered):
        assert value(tiered, "sum(g)", 300) == 10
        assert list(tiered.vector("count_over_time(g[5m])", T0 + 300).values()) == [300, 300]


def test_d3_a_reset_on_a_bucket_edge_counts(tiered: Varve) -> None:
    write(tiered, "c", {t: t if t <= 60 else 2 * (t - 60) for t in SECONDS})
    for _ in through_downsampling(tiered):
        assert value(tiered, "increase(c[2m])", 120) == pytest.approx(180)


def test_d4_spikes_stay_and_means_are_weighted(tiered: Varve) -> None:
    write(tiered, "g", dict.fromkeys(range(1, 91), 0) | {75: 270})
    for _ in through_downsampling(tiered):
        assert value(tiered, "avg_over_time(g[2m])", 120) == pytest.approx(3)
        assert value(tiered, "max_over_time(g[2m])", 120) == 270


def test_d5_a_series_that_stops_inside_a_bucket_keeps_its_end(tiered: Varve) -> None:
    write(tiered, "g", dict.fromkeys(range(1, 611), 1))
    for _ in through_downsampling(tiered):
        assert value(tiered, "count_over_time(g[11m])", 660) == 610


def test_d6_a_nan_acts_as_in_raw_data(tiered: Varve) -> None:
    samples = remote_write.series("g", {T0 + t: math.nan if t == 30 else 1.0 for t in SECONDS})
    tiered.remote_write(samples).checked()
    for _ in through_downsampling(tiered):
        assert math.isnan(value(tiered, "sum_over_time(g[1m])", 60))
        assert value(tiered, "max_over_time(g[1m])", 60) == 1
        assert value(tiered, "count_over_time(g[1m])", 60) == 60
        assert value(tiered, "sum_over_time(g[1m])", 120) == 60


def test_d10_a_typo_that_is_put_right_costs_nothing(varve: Varve) -> None:
    varve.restart_with(policy('raw = "30d"'))
    write(varve, "g", dict.fromkeys(SECONDS, 1))
    varve.compact()
    assert varve.reload(policy('raw = "1m"')).status == 200
    assert len(varve.export()) == 600
    varve.crash_and_start()
    assert len(varve.export()) == 600
    assert varve.reload(policy('raw = "30d"')).status == 200
    for _ in varve.each_state():
        assert len(varve.export()) == 600


def test_d11_series_that_expire_leave_nothing_behind(varve: Varve) -> None:
    varve.restart_with(policy('raw = "1d"'))
    varve.write("".join(f"m,pod=p{n} value=1 {T0}\n" for n in range(100_000))).checked()
    assert len(varve.api("label/pod/values", {})) == 100_000
    varve.compact()
    for _ in varve.each_state():
        assert varve.api("label/pod/values", {}) == varve.api("labels", {}) == []
        assert varve.disk_bytes() < 4096


def test_q7_a_delete_does_not_hide_later_writes(varve: Varve) -> None:
    varve.write("m value=1 5").checked()
    assert delete(varve, "m", start=0, end=10).status == 204
    assert varve.export() == []
    varve.write("m value=2 5").checked()
    for _ in varve.each_state():
        assert varve.window("m[1m]", 10) == {"m": [(5, 2)]}


def test_s7_deleted_data_stays_deleted(varve: Varve) -> None:
    varve.write("m,host=a value=1 5\nm,host=b value=2 5").checked()
    varve.stop()
    varve.start()
    varve.compact()
    assert delete(varve, 'm{host="a"}').status == 204
    for _ in varve.each_state():
        assert varve.vector("m", 5) == {'m{host="b"}': 2}
        assert varve.api("label/host/values", {}) == ["b"]


def test_s8_a_future_sample_does_not_lock_out_the_present(varve: Varve) -> None:
    varve.restart_with(policy('raw = "7d"'))
    yesterday, future = NOW - DAY, NOW + 3650 * DAY
    varve.write(f"m value=1 {yesterday}\nm value=2 {future}").checked()
    varve.compact()
    varve.write(f"m value=3 {NOW}").checked()
    for _ in varve.each_state():
        assert varve.window("m[11y]", future) == {"m": [(yesterday, 1), (NOW, 3), (future, 2)]}


def test_a_delete_that_cuts_a_bucket_is_refused_with_a_range_that_works(tiered: Varve) -> None:
    write(tiered, "g", dict.fromkeys(SECONDS, 1))
    tiered.compact()
    refused = delete(tiered, "g", start=T0 + 90, end=T0 + 270)
    assert refused.status == 422
    assert value(tiered, "count_over_time(g[10m])", 600) == 600
    ranges = re.findall(r"start=([\w.:-]+)&end=([\w.:-]*\w)", refused.json()["error"])
    counts = []
    for start, end in sorted(ranges, reverse=True):
        assert delete(tiered, "g", start=start, end=end).status == 204
        counts.append(value(tiered, "count_over_time(g[10m])", 600))
    assert counts == [480, 360]
    for _ in tiered.each_state():
        assert value(tiered, "count_over_time(g[10m])", 600) == 360


@pytest.mark.parametrize("selector", ["", "{}", '{host=~".*"}', '{host!="a"}'])
def test_a_delete_does_not_match_everything_by_accident(varve: Varve, selector: str) -> None:
    varve.write("m value=1 5").checked()
    assert delete(varve, selector).status == 400
    assert len(varve.export()) == 1


def test_export_carries_buckets_whole_and_the_late_samples_inside_them(tiered: Varve) -> None:
    write(tiered, "g", {t: t for t in range(1, 61)})
    tiered.compact()
    write(tiered, "g", {30: 1000})
    for _ in tiered.each_state():
        assert samples_exported(tiered) == [f"g value=1000 {(T0 + 30) * 10**9}"]
        assert any(line.startswith("#") and "jsonl" in line for line in tiered.export())
        [bucket] = [one["value"] for one in tiered.records() if one["type"] == "bucket"]
        assert [float(bucket[key]) for key in ("count", "sum", "min", "max")] == [60, 1830, 1, 60]
        assert value(tiered, "sum_over_time(g[1m])", 60) == 1830
        assert infos(tiered, "sum_over_time(g[1m])", 60)


def test_sighup_reloads_a_lookback_for_the_series_of_one_policy(varve: Varve) -> None:
    varve.restart_with("")
    for kind in ("door", "cpu"):
        write(varve, f"m,kind={kind}", {0: 1})
    assert varve.vector("m", T0 + HOUR) == {}
    varve.configure(policy('lookback = "2h"', '{kind="door"}'))
    varve.process.send_signal(signal.SIGHUP)
    wait_until(lambda: varve.vector("m", T0 + HOUR), "the file is reloaded")
    for _ in varve.each_state():
        assert len(varve.vector("m", T0 + 299)) == 2
        assert varve.vector("m", T0 + HOUR) == {'m{kind="door"}': 1}
        assert varve.vector("m", T0 + 2 * HOUR) == {}


@pytest.mark.parametrize(
    "fault",
    [
        'rwa = "1d"',
        'raw = "soon"',
        'raw = "1d',
        'tiers = [{ every = "1h", keep = "9d" }, { every = "1m", keep = "99d" }]\nraw = "1d"',
        'tiers = [{ every = "2m", keep = "9d" }, { every = "5m", keep = "99d" }]\nraw = "1d"',
        'tiers = [{ every = "1m", keep = "1d" }]\nraw = "7d"',
    ],
)
def test_a_broken_file_replaces_no_settings_and_starts_nothing(tiered: Varve, fault: str) -> None:
    refused = tiered.reload(policy(fault))
    assert refused.status == 400
    assert "varve.toml:3" in refused.text
    tiered.process.send_signal(signal.SIGHUP)
    write(tiered, "g", dict.fromkeys(SECONDS, 1))
    tiered.compact()
    assert samples_exported(tiered) == []
    assert value(tiered, "count_over_time(g[10m])", 600) == 600

    tiered.stop()
    with pytest.raises(StartError, match="varve.toml:3"):
        tiered.start()
    tiered.configure(MINUTES)
    tiered.start()


def test_a_full_quota_refuses_writes_until_space_is_freed(varve: Varve) -> None:
    varve.restart_with('max_disk = "1MiB"')
    noise = random.Random(1)
    write(varve, "big", {t: noise.random() for t in range(200_000)})
    for _ in varve.each_state():
        refused = varve.write("m value=1 5")
        assert (refused.status, "retry-after" in refused.headers) == (503, True)
        assert "max_disk" in refused.text
        assert value(varve, "count_over_time(big[9d])", 200_000) == 200_000
    assert delete(varve, "big").status == 204
    varve.compact()
    assert varve.write("m value=1 5").status == 204


def test_the_status_api_shows_what_the_policies_and_jobs_do(varve: Varve) -> None:
    varve.restart_with(MINUTES.replace(EVERYTHING, '{host="a"}'))
    write(varve, "dense,host=a", dict.fromkeys(SECONDS, 1))
    write(varve, "sparse,host=a", dict.fromkeys(SECONDS[::60], 1))
    write(varve, "dense,host=b", dict.fromkeys(SECONDS, 1))
    write(varve, "dense,host=a", {-100 * DAY: 1})
    assert "expire" in varve.output()
    varve.compact()

    preview = varve.api("status/retention", {})
    [governed] = preview["policies"]
    assert (governed["series"], preview["unmatched"]["series"]) == (2, 1)
    assert [(level["level"], level["keptRawSeries"]) for level in governed["levels"]] == [("1m", 1)]
    assert 0 < governed["nextExpiry"]["bytes"] <= varve.disk_bytes()
    jobs = {job["name"]: job for job in varve.api("status/jobs", {})}
    for job in (jobs["downsample"], jobs["expire"]):
        assert (job["backlog"], job["lastError"], bool(job["lastRun"])) == (0, None, True)
