"""A real Prometheus scrapes this machine and remote-writes; Varve then answers as it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

import pytest

from harness.databases import Varve
from harness.paths import SHARED
from harness.prometheus import SCRAPE_SECONDS, NodeExporter, Prometheus, Vmagent, promtool
from harness.query_api import Matrix, QueryServer
from harness.service import wait_until

pytestmark = pytest.mark.peers

WINDOW_SCRAPES = 4
GRAPH_STEPS = 3
UP = 'up{job="node"}'


@dataclass
class Scene:
    varve: Varve
    prometheus: Prometheus
    exporter: NodeExporter
    end: float  # Both servers hold all that was scraped up to here.


def scrape_times(server: QueryServer) -> list[float]:
    data = server.api("query", {"query": f"{UP}[1h]"})
    return [time for series in data["result"] for time, _ in series["values"]]


@pytest.fixture(scope="module")
def scene(module_varve: Varve, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Scene]:
    varve, folder = module_varve, tmp_path_factory.mktemp("peers")
    with (
        NodeExporter(folder / "exporter") as exporter,
        Prometheus(folder / "prometheus", {"node": exporter, "varve": varve}, varve) as prometheus,
    ):
        # Prometheus 2 extrapolates differently where a series begins, so no window reaches there.
        needed = WINDOW_SCRAPES + GRAPH_STEPS + 4
        wait_until(lambda: len(scrape_times(varve)) >= needed, "enough scrapes have arrived")
        times = scrape_times(varve)
        # Its windows include their left edge too, so steps fall where no scrape does.
        taken = {round(time * 1000) % 1000 for time in times}
        millisecond = min(set(range(1000)) - taken)
        yield Scene(varve, prometheus, exporter, int(times[-3]) + millisecond / 1000)


def flattened(matrix: Matrix) -> dict[tuple[str, float], float]:
    return {(name, time): value for name, points in matrix.items() for time, value in points}


@pytest.mark.shared
def test_the_node_exporter_dashboard_gets_the_same_answers(scene: Scene) -> None:
    variables = {
        "job": "node",
        "node": scene.exporter.address,
        "__rate_interval": f"{WINDOW_SCRAPES * SCRAPE_SECONDS}s",
    }
    lines = (SHARED / "data/node-exporter-full.promql").read_text().splitlines()
    queries = [Template(line).substitute(variables) for line in lines]
    assert len(queries) == 276
    start = round(scene.end - (GRAPH_STEPS - 1) * SCRAPE_SECONDS, 3)

    def answers(server: QueryServer, query: str) -> list[dict[tuple[str, float], float]]:
        graph = server.graph(query, start, scene.end, SCRAPE_SECONDS)
        return [flattened(graph), flattened(server.window(query, scene.end))]

    expected = {query: answers(scene.prometheus, query) for query in queries}
    # The others ask for hardware and services that a machine need not have.
    assert sum(all(expected[query]) for query in queries) >= 150
    for _ in scene.varve.each_state():
        for query in queries:
            for ours, theirs in zip(answers(scene.varve, query), expected[query]):
                assert ours == pytest.approx(theirs, rel=1e-12, abs=1e-12, nan_ok=True), query


def test_every_scraped_sample_arrives_exactly(scene: Scene) -> None:
    ours, theirs = (
        {key: value.hex() for key, value in flattened(server.window(query, scene.end)).items()}
        for server in (scene.varve, scene.prometheus)
        for query in ['{job=~"node|varve"}[1h]']
    )
    assert len(theirs) > 1000
    assert ours.items() ^ theirs.items() == set()


@pytest.mark.parametrize("path", ["labels", "label/__name__/values", "label/mode/values"])
def test_look_ups_give_the_same_answers(scene: Scene, path: str) -> None:
    parameters = {"match[]": '{job="node"}'}
    assert scene.varve.api(path, parameters) == scene.prometheus.api(path, parameters) != []


def test_metadata_arrives(scene: Scene) -> None:
    parameters = {"metric": "node_load1"}
    wait_until(lambda: scene.varve.api("metadata", parameters), "metadata has arrived")
    assert scene.varve.api("metadata", parameters) == scene.prometheus.api("metadata", parameters)


def test_promtool_reads_the_same_from_both(scene: Scene) -> None:
    def outputs(url: str) -> list[str]:
        start, end = f"--start={scene.end - 2:.3f}", f"--end={scene.end:.3f}"
        return [
            promtool("query", "instant", f"--time={scene.end}", url, "node_load1"),
            promtool("query", "range", start, end, "--step=1s", url, "node_time_seconds"),
            promtool("query", "series", f"--match={UP}", url),
            promtool("query", "labels", url, "job"),
        ]

    ours = outputs(scene.varve.url)
    assert all("node" in output for output in ours)
    assert ours == outputs(scene.prometheus.url)


def test_promtool_accepts_the_metrics_page(varve: Varve) -> None:
    page = varve.request("GET", "/metrics").checked().text
    assert "varve_" in page
    assert promtool("check", "metrics", standard_input=page) == ""


def test_the_series_of_a_target_that_goes_away_end_at_once(scene: Scene) -> None:
    scene.exporter.kill()
    wait_until(lambda: scene.varve.vector(f"{UP} == 0"), "the failed scrape has arrived")
    assert scene.varve.vector("node_load1") == {}
    assert scene.varve.vector("node_load1", scene.end) != {}


def test_vmagent_writes(varve: Varve, tmp_path: Path) -> None:
    with (
        NodeExporter(tmp_path / "exporter") as exporter,
        Vmagent(tmp_path / "vmagent", {"node": exporter}, varve),
    ):
        wait_until(lambda: len(scrape_times(varve)) >= 3, "enough scrapes have arrived")
        exposed = exporter.metrics()
    name = "node_memory_MemTotal_bytes"
    labels = f'{{instance="{exporter.address}",job="node"}}'
    when = scrape_times(varve)[1]
    assert varve.vector(name, when) == {name + labels: exposed[name]}
    # A window, since the lookback would also find what only the scrape before had.
    scraped = varve.window('{job="node",__name__!~"up|scrape_.+"}[100ms]', when)
    assert [len(scraped)] == list(varve.vector("scrape_samples_scraped", when).values())
