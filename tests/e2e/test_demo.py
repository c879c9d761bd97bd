"""`varve serve --demo`."""

import subprocess
import time
from pathlib import Path

import pytest

from harness.databases import Varve
from harness.paths import VARVE
from harness.service import wait_until

DAY = 24 * 3600


class Demo(Varve):
    def command(self) -> list[str | Path]:
        return ["env", f"TMPDIR={self.data}", VARVE, "serve", "--demo", "--listen", self.address]


def test_the_demo_has_tiers_an_aggregate_and_live_points_and_leaves_nothing(tmp_path: Path) -> None:
    demo = Demo(tmp_path)
    demo.data.mkdir()
    with demo:
        wait_until(lambda: "is ready at" in demo.output(), "the history is written")
        [policy] = demo.api("status/retention", {})["policies"]
        assert [level["level"] for level in policy["levels"]] == ["raw", "15m", "1h"]

        now = time.time() // 3600 * 3600
        for query in ("cpu_usage_user", "room_celsius", "service:requests:rate5m"):
            lines = demo.graph(query, now - 29 * DAY, now, DAY).values()
            assert len(lines) >= 3
            assert all(len(line) == 30 and all(value > 0 for _, value in line) for line in lines)

        newest = "max(timestamp(cpu_usage_user))"
        first = demo.vector(newest)["{}"]
        wait_until(lambda: demo.vector(newest)["{}"] > first, "a live point arrives")
        assert len(list(demo.data.iterdir())) == 1
        demo.stop()
    assert list(demo.data.iterdir()) == []


@pytest.mark.parametrize("flag", ["--data", "--config"])
def test_the_demo_touches_no_folder_or_file_of_the_user(tmp_path: Path, flag: str) -> None:
    command = [str(VARVE), "serve", "--demo", flag, str(tmp_path / "mine")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, "excludes" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
