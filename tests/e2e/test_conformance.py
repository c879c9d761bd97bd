"""Prometheus's own PromQL test scripts pass."""

import shlex
import subprocess
import sys

import pytest

from harness.paths import SHARED, VARVE

pytestmark = pytest.mark.shared


@pytest.mark.parametrize("options", [[], ["--compact"]], ids=["unsealed", "sealed"])
@pytest.mark.parametrize(("kind", "count"), [("float", 708), ("histogram", 621)])
def test_every_case_passes(kind: str, count: int, options: list[str]) -> None:
    serve = shlex.quote(str(VARVE)) + " serve --data {data} --listen {listen}"
    runner, cases = SHARED / "tools/promql-conformance", SHARED / "conformance" / kind
    command = [sys.executable, str(runner), "--serve", serve, *options, str(cases)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == f"{count} passed, 0 failed\n", result.stdout + result.stderr
