"""Every variable and panel of the shipped dashboards gets data, asked as Grafana would ask."""

import json
import math
import re
from pathlib import Path
from string import Template
from typing import Any

import pytest
import yaml

from harness import telegraf
from harness.databases import Varve, aggregate_table
from harness.paths import ROOT
from harness.prometheus import promtool
from harness.remote_write import series

GRAFANA = ROOT / "grafana"
END = 1_700_000_000
STEP = 15


def only_datasource() -> Any:
    provisioning = yaml.safe_load((GRAFANA / "provisioning/datasources/varve.yaml").read_text())
    (datasource,) = provisioning["datasources"]
    return datasource


def chosen_variables(varve: Varve, dashboard: Any) -> dict[str, str]:
    """Takes the first choice of each, as Grafana does on a first visit."""
    chosen = {"__rate_interval": f"{4 * STEP}s"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "datasource":
            chosen[variable["name"]] = variable["current"]["value"]
            continue
        query = Template(variable["query"]).substitute(chosen)
        ((selector, label),) = re.findall(r"^label_values\((.+), (\w+)\)$", query)
        parameters = {"match[]": selector, "start": END - 3600, "end": END}
        chosen[variable["name"]] = varve.api(f"label/{label}/values", parameters)[0]
    return chosen


def assert_every_panel_has_data(varve: Varve, file_name: str) -> None:
    dashboard = json.loads((GRAFANA / "dashboards" / file_name).read_text())
    variables = chosen_variables(varve, dashboard)
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert panels
    for panel in panels:
        uid = Template(panel["datasource"]["uid"]).substitute(variables)
        assert uid == only_datasource()["uid"]
        assert panel["targets"]
        for target in panel["targets"]:
            query = Template(target["expr"]).substitute(variables)
            if target.get("instant"):
                answer = varve.window(query, END)
            else:
                answer = varve.graph(query, END - 3600, END, STEP)
            assert any(math.isfinite(points[-1][1]) for points in answer.values()), query
            for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
                assert all(re.search(f"[{{,]{label}=", name) for name in answer), query


def test_the_host_dashboard_shows_what_telegraf_sends(varve: Varve) -> None:
    telegraf.flush(varve, "influxdb", telegraf.history("web-1", END, steps=30)).checked()
    assert_every_panel_has_data(varve, "telegraf-host.json")


def scrape_into_itself(varve: Varve, time: int) -> None:
    """Does what a Prometheus with `remote_write` does."""
    scraped = []
    for spelling, value in varve.metrics().items():
        labels = dict(re.findall(r'(\w+)="(.*?)"', spelling), job="varve", instance=varve.address)
        scraped.append(series(spelling.partition("{")[0], {time: value}, **labels))
    varve.remote_write(*scraped).checked()


def test_the_health_dashboard_shows_a_working_server(varve: Varve) -> None:
    varve.restart_with(aggregate_table("fleet:load1:max", "max(system_load1)", "1m"))
    for step, time in enumerate(range(END - 4 * STEP, END + 1, STEP)):
        telegraf.flush(varve, "influxdb", telegraf.gather("web-1", time, step)).checked()
        assert varve.write("m f=").status == 400
        varve.compact()
        assert varve.graph("system_load1", time - 60, time, STEP)
        scrape_into_itself(varve, time)
    assert_every_panel_has_data(varve, "varve.json")


def manual() -> str:
    return (ROOT / "docs/grafana.md").read_text()


def test_the_manual_and_the_provisioning_files_agree() -> None:
    provisioning = yaml.safe_load((GRAFANA / "provisioning/dashboards/varve.yaml").read_text())
    (provider,) = provisioning["providers"]
    assert f"-t {provider['options']['path']} " in manual()
    assert f"`{only_datasource()['url']}`" in manual()


@pytest.mark.peers
def test_promtool_accepts_the_configuration_in_the_manual(tmp_path: Path) -> None:
    (configuration,) = re.findall(r"```yaml\n(.*?)```", manual(), re.DOTALL)
    path = tmp_path / "prometheus.yml"
    path.write_text(configuration)
    assert "SUCCESS" in promtool("check", "config", str(path))
