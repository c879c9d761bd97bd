"""How a Prometheus configuration is read, and what is refused."""

import re
from pathlib import Path

import pytest

from harness.command import run
from harness.paths import ROOT
from harness.service import wait_until
from harness.targets import ScrapingVarve, Targets

JOB = "scrape_configs:\n- job_name: a\n"
RULE = JOB + "  relabel_configs:\n  - "
LISTED = JOB + "  static_configs:\n  - targets: "


def check(folder: Path, text: str) -> tuple[int, str]:
    ScrapingVarve(folder).file.write_text(text)
    done = run("check", "--config", folder / "varve.toml")
    return done.code, done.out + done.err


@pytest.mark.parametrize(
    "text, line, cause",
    [
        (JOB + "  kubernetes_sd_configs: []", 3, "Varve lacks 'kubernetes_sd_configs'"),
        (JOB + "  oauth2: {client_secret: hunter2}", 3, "Varve lacks 'oauth2'"),
        (JOB + "  label_limit: 5", 3, "Varve lacks 'label_limit'"),
        (JOB + "  tls_config: {min_version: TLS13}", 3, "Varve lacks 'min_version'"),
        ("global:\n  scrape_protocols: [PrometheusProto]", 2, "Varve lacks 'scrape_protocols'"),
        ("scrape_config_files: [a.yml]", 1, "Varve lacks 'scrape_config_files'"),
        (JOB + "  scrape_intervall: 5s", 3, "did you mean 'scrape_interval'?"),
        (JOB + "  targets: [a]", 3, "put it in a group of targets"),
        (JOB + "- job_name: a", 3, "another job is named 'a'"),
        ("scrape_configs:\n- scheme: http", 2, "needs a job_name"),
        (JOB + "  scrape_interval: 15", 3, "as in 30s"),
        (LISTED + "[localhost]\n  scrape_interval: 290y", 3, "from 1ms to 1y"),
        (JOB + "  scrape_timeout: 2m", 3, "must not be longer than scrape_interval"),
        (JOB + "  sample_limit: -1", 3, "whole number"),
        (JOB + "  body_size_limit: 1e3", 3, "must be a size"),
        (JOB + "  honor_labels: maybe", 3, "true or false"),
        (JOB + "  scheme: ftp", 3, "http or https"),
        (JOB + "  params: {a: [[b]]}", 3, "must list text"),
        (JOB + "  bearer_token: hunter2\n  basic_auth: {username: a}", 4, "not both"),
        (JOB + "  basic_auth: {password: hunter2, password_file: a}", 3, "not both"),
        (JOB + "  tls_config: {cert_file: a}", 3, "go together"),
        (JOB + "  proxy_url: odd://me:hunter2@localhost", 3, "proxy_url must be"),
        (JOB + "  proxy_url: http://me:hunter2@localhost:port", 3, "proxy_url must be"),
        (JOB + "  file_sd_configs:\n  - files: []", 4, "needs files"),
        (LISTED + "localhost:1", 4, "must be a list"),
        (LISTED + "['http://localhost:1/metrics']", 3, "is not a host and port"),
        (LISTED + "['me:hunter2@localhost:1']", 3, "basic_auth"),
        (LISTED + "[localhost]\n    labels: {__scrape_interval__: 290y}", 3, "__scrape_interval__"),
        (RULE + "action: rename", 4, "action must be one of"),
        (RULE + "{regex: '(', action: drop}", 4, "regex is malformed"),
        (RULE + "source_labels: [a]", 4, "needs a target_label"),
        (RULE + "{action: hashmod, target_label: a}", 4, "modulus"),
        (RULE + "{action: labeldrop, source_labels: [a]}", 4, "takes no source_labels"),
        (JOB + "---\n" + JOB, 4, "first document"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path: Path, text: str, line: int, cause: str) -> None:
    code, said = check(tmp_path, text)
    assert code == 2 and f"prometheus.yml:{line}: " in said and cause in said
    assert "hunter2" not in said


def test_a_pattern_that_names_no_file_of_targets_is_a_warning(tmp_path: Path) -> None:
    code, said = check(tmp_path, JOB + "  file_sd_configs:\n  - files: [none.json]")
    assert code == 0 and "prometheus.yml:4: no file matches 'none.json'" in said


def test_the_manual_s_examples_are_valid(tmp_path: Path) -> None:
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/scraping.md").read_text())
    assert examples
    for example in examples:
        code, said = check(tmp_path, example)
        assert code == 0, said


def test_an_untidy_file_is_scraped_from_the_start_and_outlasts_a_bad_reload(tmp_path: Path) -> None:
    with Targets() as site:
        site.job("metrics", "m 1\n")
        varve = ScrapingVarve(tmp_path)
        text = f"""\ufeff---
global:
  scrape_interval: 200ms  # Often.
  evaluation_interval: 1m
  external_labels: {{site: a}}

alerting:
  alertmanagers: []
rule_files:
  # - first.yml
scrape_configs:

  - &first
    job_name: 'a'
    honor_labels: Yes
    metric_relabel_configs:
    static_configs:
      - targets: ["{site.address}", ]
        labels:
          rack: 007
  - <<: *first
    job_name: b
"""
        varve.file.write_text(text.replace("\n", "\r\n"))
        expected = {f'm{{instance="{site.address}",job="{job}",rack="007"}}': 1 for job in "ab"}
        with varve:
            wait_until(lambda: varve.vector("m") == expected, "both jobs are scraped")
            varve.file.write_text(JOB + "  dns_sd_configs: []")
            refusal = varve.request("POST", "/-/reload")
            assert refusal.status == 400 and "dns_sd_configs" in refusal.text
            varve.await_scrape("b")
            varve.stop()
