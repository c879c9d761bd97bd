"""Prometheus's rule files, as Varve, Prometheus and vmalert read them."""

import re
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest

from harness.databases import Varve, aggregate_table
from harness.paths import ROOT, VARVE
from harness.prometheus import RulePrometheus, Vmalert
from harness.service import wait_until

T0 = 1_700_000_040  # A round minute.
CONFIGURATION = 'rule_files = ["rules/*.yml"]\n'
# In the spelling that Prometheus gives its queries.
RULES = """\
# Requests.
---
groups:
  - name: requests
    interval: 30s
    limit: 2
    rules:
      - &by_job
        record: job:requests:sum
        expr: |
          sum by (job) (requests)
        labels: &web
          team: web
          tier: 1.50
      - alert: TooManyRequests
        expr: job:requests:sum > 2
        for: 5m
        annotations:
          summary: "{{ $labels.job }} is busy"
      - <<: *by_job
        record: job:requests:twice
        expr: >-
          2 *
          job:requests:sum
        labels: {<<: [{tier: 0x10}, *web], paged: no}
  - name: "constants: é"
    interval:
    rules:
      - {record: ":answer:", expr: 42, labels: *web}
"""


def save_rules(varve: Varve, text: str) -> Path:
    path = varve.folder / "rules/a.yml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def listed(varve: Varve, **filters: object) -> dict[str, list[str]]:
    groups = varve.api("rules", filters)["groups"]
    return {group["name"]: [rule["name"] for rule in group["rules"]] for group in groups}


@pytest.fixture
def recording(varve: Varve) -> Varve:
    save_rules(varve, RULES)
    varve.restart_with(CONFIGURATION + aggregate_table("total", "sum(requests)", "5m"))
    varve.write(f"requests,job=a,n=1 value=1 {T0}\nrequests,job=a,n=2 value=2 {T0}").checked()
    return varve


def test_recording_rules_run_and_alerting_rules_are_named(recording: Varve) -> None:
    assert re.search(r"a\.yml:4: .* not run: 'TooManyRequests'", recording.output())
    for _ in recording.each_state():
        assert recording.vector('{team="web"}', T0 + 45) == {
            'job:requests:sum{job="a",team="web",tier="1.50"}': 3,
            'job:requests:twice{job="a",paged="no",team="web",tier="0x10"}': 6,
            ':answer:{team="web",tier="1.50"}': 42,
        }
    [points] = recording.window("job:requests:sum[1m]", T0 + 60).values()
    assert points == [(T0 + 30, 3), (T0 + 60, 3)]


def test_rules_are_listed_and_filtered(recording: Varve) -> None:
    requests = {"requests": ["job:requests:sum", "job:requests:twice"]}
    everything = {**requests, "constants: é": [":answer:"], "every 5m": ["total"]}
    assert listed(recording) == listed(recording, type="record") == everything
    assert listed(recording, type="alert") == {}
    assert recording.get("/api/v1/rules", {"type": "other"}).status == 400
    assert listed(recording, **{"rule_group[]": "requests"}) == requests
    assert listed(recording, **{"rule_name[]": ["total", "x"]}) == {"every 5m": ["total"]}
    assert listed(recording, **{"file[]": recording.flags[1]}) == {"every 5m": ["total"]}
    assert listed(recording, **{"match[]": '{paged="no"}'}) == {"requests": ["job:requests:twice"]}


def test_a_step_over_its_groups_limit_fails(recording: Varve) -> None:
    def first_rule() -> Any:
        recording.compact()
        return recording.api("rules", {})["groups"][0]["rules"][0]

    healthy = first_rule()
    assert (healthy["health"], healthy["type"]) == ("ok", "recording")
    assert healthy["lag"] <= 30 and healthy["evaluationTime"] > 0
    recording.write(f"requests,job=b value=1 {T0}\nrequests,job=c value=1 {T0}").checked()
    failing = first_rule()
    assert failing["health"] == "err" and "limit" in failing["lastError"]


def test_a_reload_reads_the_rule_files_again(recording: Varve) -> None:
    before = listed(recording)
    path = save_rules(recording, RULES.replace("limit", "limt"))
    reply = recording.request("POST", "/-/reload")
    complaint = f"{path}:6: unknown key 'limt': did you mean 'limit'?"
    assert (reply.status, listed(recording)) == (400, before)
    assert complaint in reply.text
    check = subprocess.run([VARVE, "check", *recording.flags], capture_output=True, text=True)
    assert check.returncode == 2 and complaint in check.stderr

    save_rules(recording, "\ufeff" + RULES.replace("42", "43").replace("\n", "\r\n"))
    recording.request("POST", "/-/reload").checked()
    assert listed(recording) == before
    assert list(recording.vector(":answer:").values()) == [43]


@pytest.mark.peers
def test_prometheus_reads_the_file_alike(varve: Varve, tmp_path: Path) -> None:
    def settled(data: Any) -> list[Any]:
        """Prometheus sorts its groups."""
        groups = sorted(data["groups"], key=lambda group: str(group["name"]))
        return [
            [group[key] for key in ("name", "file", "interval", "limit")]
            + [
                [rule[key] for key in ("name", "query", "labels", "type")]
                for rule in group["rules"]
            ]
            for group in groups
        ]

    path = save_rules(varve, RULES)
    varve.restart_with(CONFIGURATION)
    with RulePrometheus(tmp_path / "prometheus", path) as prometheus:
        theirs = prometheus.api("rules", {"type": "record"})
    ours = varve.api("rules", {"type": "record"})
    assert settled(ours) == settled(theirs)
    assert set(theirs["groups"][0]) == set(ours["groups"][0])
    assert set(theirs["groups"][0]["rules"][0]) <= set(ours["groups"][0]["rules"][0])


@pytest.mark.peers
def test_vmalert_fires_the_manuals_alert(varve: Varve, tmp_path: Path) -> None:
    manual = (ROOT / "docs/aggregates.md").read_text()
    rules, alerts = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    save_rules(varve, rules)
    varve.restart_with(CONFIGURATION)
    now = int(time.time())
    lines = [
        f"errors_total,job={job} value={(at - now + 600) * per_second} {at}"
        for job, per_second in (("calm", 0), ("web", 2))
        for at in range(now - 600, now + 300, 15)
    ]
    varve.write("\n".join(lines)).checked()

    path = tmp_path / "alerts.yml"
    path.write_text(alerts.replace("for: 10m", "for: 0s"))
    with Vmalert(tmp_path / "vmalert", path, varve) as vmalert:
        wait_until(vmalert.alerts, "an alert fires")
        (alert,) = vmalert.alerts()
        assert (alert["state"], alert["labels"]["job"]) == ("firing", "web")
        assert float(alert["value"]) == pytest.approx(2)
        wait_until(lambda: varve.vector('ALERTS{alertstate="firing"}'), "its state is stored")
