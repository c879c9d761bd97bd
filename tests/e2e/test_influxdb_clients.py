"""InfluxDB's own client libraries write to Varve unchanged."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import packages
from harness.databases import Varve

pytestmark = pytest.mark.peers


@pytest.mark.parametrize("gzip", [False, True])
def test_the_python_client_writes(varve: Varve, gzip: bool) -> None:
    # Imported here, so that the other tests are collected without it.
    from influxdb import InfluxDBClient
    from influxdb.exceptions import InfluxDBClientError

    client = InfluxDBClient("127.0.0.1", varve.port, database="home", gzip=gzip)
    assert client.ping()
    client.create_database("home")
    point = {
        "measurement": "room climate",
        "tags": {"place": "hall, north"},
        "fields": {"celsius": 21.5, "people": 3, "lit": True, "note": 'a "b"\nc'},
        "time": "2024-01-01T00:00:00Z",
    }
    assert client.write_points([point], time_precision="s")
    assert {"name": "home"} in client.get_list_database()
    with pytest.raises(InfluxDBClientError, match="line 1"):
        client.write_points(["m f="], protocol="line")
    client.close()

    assert varve.export() == [
        f"room\\ climate,db=home,place=hall\\,\\ north {field} 1704067200000000000"
        for field in ("celsius=21.5", "lit=true", 'note="a \\"b\\"\\nc"', "people=3i")
    ]


def test_the_javascript_client_writes(varve: Varve) -> None:
    modules = packages.node_modules("@influxdata/influxdb-client", "1.35.0")
    script = Path(__file__).with_name("influxdb_client.cjs")
    environment = os.environ | {"NODE_PATH": str(modules)}
    subprocess.run(["node", str(script), varve.url], env=environment, check=True, timeout=120)

    assert varve.export('{__name__=~"room_.+"}') == [
        f"room,db=home,place=hall\\,\\ north {field} 1704067200000000000"
        for field in ("celsius=21.5", "lit=true", 'note="a \\"b\\""', "people=3i", "visits=7u")
    ]
    assert varve.window("ticks[1h]", 2500) == {'ticks{db="home"}': [(n, n) for n in range(2500)]}
