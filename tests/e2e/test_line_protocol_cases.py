"""InfluxData's line-protocol cases give their points or their refusal."""

import base64
import json
import re
import time
from typing import Any

import pytest

from harness.databases import Varve
from harness.paths import SHARED

pytestmark = pytest.mark.shared

CASE_COUNT = 240

# Refused cases, by line of the file, in which Varve keeps the good line `cpu value=42`.
HAVE_A_GOOD_LINE = {15, 99, 192, 202}


@pytest.fixture(scope="module")
def cases() -> list[Any]:
    with (SHARED / "data/line-protocol-cases.jsonl").open() as file:
        cases = [json.loads(line) for line in file]
    assert len(cases) == CASE_COUNT
    return cases


def exact(kind: str, value: Any) -> object:
    if kind == "float":
        return float(value).hex()
    return int(value) if kind in ("int", "uint") else value


@pytest.mark.parametrize("number", range(1, CASE_COUNT + 1))
def test_case(module_varve: Varve, cases: list[Any], number: int) -> None:
    case = cases[number - 1]
    body = case["text"].encode() if "text" in case else base64.b64decode(case["base64"])
    target = f"/api/v2/write?bucket={number}&precision={case['precision']}"
    before = time.time_ns()
    reply = module_varve.request("POST", target, body)
    after = time.time_ns()
    records = module_varve.records(f'{{db="{number}"}}')

    if case.get("invalid"):
        assert (reply.status, reply.json()["code"]) == (400, "invalid")
        assert re.search(r"line \d+", reply.json()["message"])
        kept = [record["value"] for record in records]
        assert kept == ([42] if number in HAVE_A_GOOD_LINE else [])
        return

    assert reply.status == 204, reply.text
    (point,) = case["points"]
    assert {
        record["field"]: (record["type"], exact(record["type"], record["value"]))
        for record in records
    } == {name: (kind, exact(kind, value)) for name, kind, value in point["fields"]}
    has_timestamp = re.search(rb" -?\d+\s*\Z", body)
    for record in records:
        del record["metric"]["__name__"], record["metric"]["db"]
        assert (record["measurement"], record["metric"]) == (point["measurement"], point["tags"])
        if has_timestamp:
            assert int(record["time"]) == point["time"]
        else:
            assert before - 10**9 <= int(record["time"]) <= after
