"""What dashboards ask of each workload."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from bench.answers import Comparison

MINUTE = 60
HOUR = 3600
_RATE = re.compile(r"rate\(([^()]+)\[5m\]\)")


@dataclass(frozen=True)
class Query:
    """A range query if it has a `step`, a look-up if it has an `endpoint`, or else instant."""

    name: str
    text: str  # PromQL, or a look-up's selector.
    span: int = 0  # Seconds before the end time.
    step: int = 0
    comparison: Comparison = Comparison.VALUES
    endpoint: str = ""

    def target(self, end: float) -> str:
        bounds = {"start": end - self.span, "end": end}
        if self.endpoint:
            match = {"match[]": self.text} if self.text else {}
            return f"/api/v1/{self.endpoint}?{urlencode({**match, **bounds})}"
        if self.step:
            parameters = {"query": self.text, **bounds, "step": self.step}
            return f"/api/v1/query_range?{urlencode(parameters)}"
        return f"/api/v1/query?{urlencode({'query': self.text, 'time': end})}"

    def with_peer_windows(self) -> "Query":
        """The standard PromQL for what the peer computes: its `rate` starts a scrape earlier."""
        return replace(self, text=_RATE.sub(r"rate(\1[5m15s])", self.text))

    def checks(self) -> list["Query"]:
        """The query, and for a rate also a form of it on which the servers must agree exactly."""
        if self.comparison is not Comparison.RATE:
            return [self]
        # Drops the windows that start within a scrape of zero. The odd factor avoids ties.
        text = _RATE.sub(r"(\g<0> and \1 offset 5m >= 20.37 * \g<0>)", self.text)
        name = f"{self.name} away from zero"
        return [self, replace(self, name=name, text=text, comparison=Comparison.VALUES)]


def _look_up(name: str, endpoint: str, selector: str = "") -> Query:
    return Query(name, selector, HOUR, comparison=Comparison.SET, endpoint=endpoint)


def _rate(name: str, text: str, span: int = 0, step: int = 0) -> Query:
    return Query(name, text, span, step, Comparison.RATE)


_HOST = 'hostname="host_7"'
_HOSTS = 'hostname=~"' + "|".join(f"host_{n}" for n in (1, 4, 9, 58, 203, 377, 640, 912)) + '"'

# Each list starts with the one-host query that also runs during ingest.
CPU = [
    Query("one-host", f"max_over_time(cpu_usage_user{{{_HOST}}}[1m])", HOUR, MINUTE),
    Query("one-host-12h", f"max_over_time(cpu_usage_user{{{_HOST}}}[1m])", 11 * HOUR, MINUTE),
    Query("few-hosts", f"max(max_over_time(cpu_usage_user{{{_HOSTS}}}[1m]))", HOUR, MINUTE),
    Query("hourly-means", "avg by (hostname) (avg_over_time(cpu_usage_user[1h]))", 11 * HOUR, HOUR),
    Query("every-field", f'{{__name__=~"cpu_.+",{_HOST}}}', HOUR, 15),
    Query(
        "every-field-few-hosts",
        f'max by (__name__) ({{__name__=~"cpu_.+",{_HOSTS}}})',
        8 * HOUR,
        MINUTE,
    ),
    Query("every-field-all-hosts", 'avg by (__name__) ({__name__=~"cpu_.+"})', HOUR, MINUTE),
    Query("last-point", "cpu_usage_user"),
    Query("threshold", "cpu_usage_user > 90", HOUR, MINUTE),
    Query("topk", "topk(5, avg_over_time(cpu_usage_user[5m]))", HOUR, MINUTE, Comparison.RANKING),
    Query("quantile", "quantile_over_time(0.95, cpu_usage_user[1h])", 5 * HOUR, HOUR),
    Query("mean-by-region", "avg by (region) (cpu_usage_system)", 6 * HOUR, 2 * MINUTE),
]

WIDE = [
    Query("one-host", f"max_over_time(cpu_usage_user{{{_HOST}}}[30s])", 2 * MINUTE, 10),
    Query("few-hosts", f"max(cpu_usage_user{{{_HOSTS}}})", 2 * MINUTE, 10),
    Query("regex", 'avg(cpu_usage_user{hostname=~"host_.*77.*"})', 2 * MINUTE, 10),
    Query("three-labels", 'count(cpu_usage_idle{region=~"eu-.+",team="SF",os!="Ubuntu15.10"})'),
    Query("mean-by-region", "avg by (region) (cpu_usage_user)", 2 * MINUTE, 30),
    Query("topk", "topk(10, cpu_usage_user)", comparison=Comparison.RANKING),
    Query("threshold", 'cpu_usage_user{service_environment="production"} > 98'),
    _look_up("label-names", "labels"),
    _look_up("metric-names", "label/__name__/values"),
    _look_up("all-hostnames", "label/hostname/values"),
    _look_up("hostnames-in-region", "label/hostname/values", 'cpu_usage_user{region="eu-west-1"}'),
    _look_up("series-in-rack", "series", 'cpu_usage_user{rack="7"}'),
]

SENSORS = [
    Query("one-host", 'avg_over_time(climate_temperature{probe="probe_7"}[1m])', HOUR, MINUTE),
    Query("hourly-means", "avg by (site) (avg_over_time(climate_vibration[1h]))", 5 * HOUR, HOUR),
    Query("last-point", "last_over_time(climate_humidity[5m])"),
]

_NODE = 'instance="node-7.example.net:9100"'
_CPU_BY_MODE = f"sum by (mode) (rate(node_cpu_seconds_total{{{_NODE}}}[5m]))"
_MEMORY_SHARE = "node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes"
_DISK_ALERT = "node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.1"

FLEET = [
    _rate("one-host", _CPU_BY_MODE, HOUR, 15),
    _rate("sum-by-rate", "sum by (job, code) (rate(http_requests_total[5m]))", 5 * HOUR, MINUTE),
    _rate(
        "cpu-by-instance",
        'sum by (instance) (rate(node_cpu_seconds_total{mode!="idle"}[5m]))',
        HOUR,
        30,
    ),
    _rate(
        "histogram-quantile",
        "histogram_quantile(0.95,"
        " sum by (job, le) (rate(http_request_duration_seconds_bucket[5m])))",
        HOUR,
        30,
    ),
    _rate(
        "group-left",
        "sum by (version) (rate(http_requests_total[5m])"
        " * on (instance) group_left (version) app_build_info)",
        HOUR,
        30,
    ),
    _rate(
        "error-ratio",
        'sum by (job) (rate(http_requests_total{code=~"4..|5.."}[5m]))'
        " / sum by (job) (rate(http_requests_total[5m]))",
        3 * HOUR,
        MINUTE,
    ),
    Query("memory-ratio", _MEMORY_SHARE, 5 * HOUR, MINUTE),
    _rate(
        "subquery",
        'max_over_time(rate(node_network_receive_bytes_total{device="eth0"}[5m])[30m:1m])',
        3 * HOUR,
        5 * MINUTE,
    ),
    Query("topk", "topk(5, process_resident_memory_bytes)", HOUR, 30, Comparison.RANKING),
    Query("alert", _DISK_ALERT),
    _rate(
        "alert-on-rate", 'avg by (instance) (rate(node_cpu_seconds_total{mode="user"}[5m])) > 0.1'
    ),
]

FLEET_WIDE = [
    Query("one-host", f"node_load1{{{_NODE}}}", 2 * MINUTE, 15),
    Query("sum-by-job", "sum by (job) (http_requests_total)"),
    Query("alert", _DISK_ALERT),
    _look_up("instances-of-job", "label/instance/values", 'up{job=~"a.+"}'),
]
