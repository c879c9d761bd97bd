"""Each of PromQL's functions and operators, on data in each state; big answers; a dashboard."""

import random
import re
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from bench import answers, queries
from bench.answers import Comparison
from bench.load import Load
from bench.measure import median_ms
from bench.queries import HOUR, Query
from bench.servers import on_each, seconds_of
from bench.tables import Sheet
from bench.workloads import Workload, workload_named
from harness.databases import Database, Varve

STATES = ("unsealed", "sealed", "overlapping")
SIZES = {"one host": 'instance="node-7.example.net:9100"', "all hosts": 'instance!=""'}
REPEATS = 3

# In the forms, $c is a counter, $g and $s gauges, $b a histogram's buckets and $i an info metric.
_METRICS = {
    "$c": "node_cpu_seconds_total",
    "$g": "node_filesystem_avail_bytes",
    "$s": "node_filesystem_size_bytes",
    "$b": "http_request_duration_seconds_bucket",
    "$i": "app_build_info",
}
_OF_ANY_VALUE = (
    "abs asinh atan ceil cos day_of_month day_of_week day_of_year days_in_month deg floor hour ln"
    " log10 log2 minute month rad round sgn sin sort sort_desc sqrt tan tanh timestamp year"
)
_OF_A_FRACTION = "acos asin atanh cosh exp sinh"
_OVER_TIME = "avg count first last max min present stddev stdvar sum"
_OF_CHANGE = "changes delta deriv idelta increase irate rate resets"
_AGGREGATIONS = "avg count group max min stddev stdvar sum"

# Each gives a value for every series, and is summed so that printing does not hide it.
_OF_EACH_SERIES = {
    **{name: f"{name}($c)" for name in _OF_ANY_VALUE.split()},
    **{name: f"{name}($c / 1e12)" for name in _OF_A_FRACTION.split()},
    **{f"{name}_over_time": f"{name}_over_time($c[5m])" for name in _OVER_TIME.split()},
    **{name: f"{name}($c[5m])" for name in _OF_CHANGE.split()},
    **{name: f"$g {name} $s" for name in "+ - * / % atan2".split()},
    **{name: f"$g {name} bool $s" for name in "== != > < >= <=".split()},
    "^": "$c ^ 0.3",
    "negation": "-$c",
    "filter": "$c > 100",
    "acosh": "acosh($c + 1)",
    "clamp": "clamp($c, 10, 1e5)",
    "clamp_max": "clamp_max($c, 1e5)",
    "clamp_min": "clamp_min($c, 10)",
    "quantile_over_time": "quantile_over_time(0.9, $c[5m])",
    "predict_linear": "predict_linear($g[10m], 3600)",
    "label_join": 'label_join($c, "core", "-", "instance", "cpu")',
    "label_replace": 'label_replace($c, "host", "$1", "instance", "(.*):.*")',
    "histogram_quantile": "histogram_quantile(0.9, $b) >= 0",
    "histogram_fraction": "histogram_fraction(0, 0.2, $b)",
    "and": "$c and on (instance) $i",
    "or": "$g or $c",
    "unless": "$c unless on (instance, cpu) $g",
    "group_left": "$c * on (instance) group_left (version) $i",
    "group_right": "$i * on (instance) group_right (version) $c",
    "offset": "$c offset 10m",
    "@": "$c @ end()",
    "subquery": "max_over_time($c[10m:1m])",
}
FORMS = {
    **{name: f"sum by (job) ({form})" for name, form in _OF_EACH_SERIES.items()},
    **{name: f"{name} by (mode) ($c)" for name in _AGGREGATIONS.split()},
    "quantile": "quantile by (mode) (0.9, $c)",
    "topk": "topk(3, $c)",
    "bottomk": "bottomk(3, $c)",
    "count_values": 'count_values("digit", floor($c) % 10)',
    "absent": "absent($c < 0)",
    "absent_over_time": "absent_over_time($c[5m]) or vector(0)",
    "scalar, vector, pi, time": "vector(scalar(sum($c)) * pi() + time())",
}
_BIG_ANSWERS = [
    Query("big answer, a graph of every counter", "node_cpu_seconds_total", HOUR, 15),
    Query("big answer, every series at one time", '{__name__=~".+"}'),
    Query("big answer, raw samples", "node_cpu_seconds_total[1h]"),
]

# The peer lacks some, and gives others a meaning of its own. Varve's answers to those are
# compared only among themselves.
PEER_LACKS = {"day_of_year", "histogram_fraction"}
PEER_DIFFERS = {*_OF_CHANGE.split(), "predict_linear"}


@dataclass
class Figures:
    ms: dict[tuple[str, str], float] = field(default_factory=dict)  # By case and state.
    answers: dict[tuple[str, str], Any] = field(default_factory=dict)


def _cases() -> Iterator[Query]:
    for name, form in FORMS.items():
        for size, matcher in SIZES.items():
            text = re.sub(r"\$[a-z]", lambda mark: f"{_METRICS[mark[0]]}{{{matcher}}}", form)
            ranked = Comparison.RANKING if name in ("topk", "bottomk") else Comparison.VALUES
            yield Query(f"{name}, {size}", text, HOUR, 30, ranked)
    yield from _BIG_ANSWERS


def _form_of(case: Query) -> str:
    return case.name.rpartition(", ")[0]


def _each_state(database: Database, workload: Workload, overlapping: bool) -> Iterator[str]:
    load = Load.of(workload.shape)
    # The peer shows nothing that it has not flushed, and does not merge for that.
    show = (lambda: None) if isinstance(database, Varve) else database.seal
    late = []
    if overlapping:
        late = sorted(random.Random(1).sample(load.extents, len(load.extents) // 4))
        load.extents = sorted(set(load.extents) - set(late))
    load.send(database.port)
    show()
    if not overlapping:
        yield "unsealed"
    database.seal()
    database.merge()
    load.extents = late
    load.send(database.port)
    show()
    yield "overlapping" if overlapping else "sealed"


def _dashboard_ms(database: Database, workload: Workload) -> float:
    """Until the last of thirty panels has its answer, each on a connection of its own."""
    panels = [replace(query, span=min(query.span, HOUR)) for query in 3 * queries.FLEET][:30]

    def show(repeat: int) -> None:
        targets = [query.target(workload.end_time(repeat + n)) for n, query in enumerate(panels)]
        list(pool.map(lambda target: database.request("GET", target).checked(), targets))

    with ThreadPoolExecutor(len(panels)) as pool:
        return 1000 * statistics.median(seconds_of(lambda: show(n)) for n in range(REPEATS))


def _measure(database: Database, workload: Workload, cases: list[Query], late: bool) -> Figures:
    if not isinstance(database, Varve):
        cases = [case for case in cases if _form_of(case) not in PEER_LACKS]
    ends = [workload.end_time(repeat + 1) for repeat in range(REPEATS)]
    figures = Figures()
    for state in _each_state(database, workload, late):
        for case in cases:
            # A big answer takes longer to compare than to give, and the functions check its parts.
            if case not in _BIG_ANSWERS or state == "sealed":
                reply = database.request("GET", case.target(workload.end_time(0)))
                figures.answers[case.name, state] = reply.checked().json()["data"]
        figures.ms |= {(name, state): ms for name, ms in median_ms(database, cases, ends).items()}
        figures.ms["30 queries at once", state] = _dashboard_ms(database, workload)
    return figures


def run(scale: float, pattern: re.Pattern[str]) -> Sheet:
    workload = replace(workload_named("fleet", scale), steps=360)
    cases = [case for case in _cases() if pattern.search(case.name)]
    ours, theirs = Figures(), Figures()
    for late in (False, True):
        both = on_each(lambda database: _measure(database, workload, cases, late))
        for figures, more in zip((ours, theirs), both):
            figures.ms |= more.ms
            figures.answers |= more.answers

    sheet = Sheet("language")
    for name in dict.fromkeys(name for name, _ in ours.ms):
        for state in STATES:
            sheet.add(name, f"{state}, ms", ours.ms[name, state], theirs.ms.get((name, state)))
    for case in cases:
        sealed = ours.answers[case.name, "sealed"]
        others = {state: ours.answers.get((case.name, state)) for state in STATES}
        if _form_of(case) not in PEER_DIFFERS:
            others["the peer's"] = theirs.answers.get((case.name, "sealed"))
        for what, other in others.items():
            fault = other and answers.difference(case.comparison, sealed, other)
            sheet.check(f"{case.name}, sealed against {what}", fault)
    return sheet
