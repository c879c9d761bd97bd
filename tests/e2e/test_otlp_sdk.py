"""OpenTelemetry's own JavaScript SDK exports to Varve unchanged. It has no summaries."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import otlp, packages
from harness.databases import Varve

pytestmark = pytest.mark.peers


@pytest.mark.parametrize("temporality", ["cumulative", "delta"])
@pytest.mark.parametrize("encoding", list(otlp.TYPES))
def test_each_instrument_is_exported(varve: Varve, encoding: str, temporality: str) -> None:
    # It brings the SDK and the exporter of JSON with it.
    modules = packages.node_modules("@opentelemetry/exporter-metrics-otlp-proto", "0.303.0")
    script = Path(__file__).with_name("otlp_sdk.cjs")
    subprocess.run(
        ["node", str(script), varve.url + otlp.PATH, encoding, temporality],
        env=os.environ | {"NODE_PATH": str(modules)},
        check=True,
        timeout=120,
    )

    def total(name: str, suffix: str = "") -> str:
        return f"sum_over_time({name}[1h])" if temporality == "delta" else name + suffix

    def values(query: str) -> dict[str, float]:
        return varve.vector(f"sum without (job, instance) ({query})")

    assert varve.vector("target_info") == {'target_info{host_name="a",instance="7",job="cart"}': 1}
    assert values(total("http_requests", "_total")) == {'{http_status="200"}': 7}
    assert values(total("http_duration_seconds_bucket")) == {
        '{le="0.1"}': 2,
        '{le="1"}': 4,
        '{le="+Inf"}': 6,
    }
    sizes = total("body_size_bytes")
    for query, value in {
        'queue_length{job="cart",instance="7"}': -2,
        "room_heat_celsius": 22.5,
        "cpu_use_ratio": 0.25,
        total("cpu_time_seconds", "_total"): 3,
        total("http_duration_seconds_count"): 6,
        total("http_duration_seconds_sum"): 5.125,
        f"histogram_count({sizes})": 10,
        f"histogram_sum({sizes})": 10406,
        f"histogram_fraction(64, 128, {sizes})": 0.4,
    }.items():
        assert values(query) == {"{}": value}, query
    # The SDK settles on buckets that are 9% wide.
    assert values(f"histogram_quantile(0.6, {sizes})")["{}"] == pytest.approx(100, rel=0.09)
