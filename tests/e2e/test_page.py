"""The explore page: its files, and its use in Chromium."""

import json
import os
import re
import subprocess

import pytest

from harness import packages
from harness.databases import Varve
from harness.paths import ROOT, VARVE


def test_the_page_and_its_files_come_from_the_binary_under_a_strict_policy(varve: Varve) -> None:
    page = varve.request("GET", "/").checked()
    assert page.headers["cache-control"] == "no-cache"
    policy = page.headers["content-security-policy"]
    sources = dict(directive.split(" ", 1) for directive in policy.split("; "))
    assert sources["default-src"] == sources["frame-ancestors"] == "'none'"
    assert sources["script-src"] == sources["style-src"] == sources["connect-src"] == "'self'"

    files = [varve.request("GET", f"/{path}") for path in re.findall(r'"(page/.*?)"', page.text)]
    types = [file.checked().headers["content-type"].partition(";")[0] for file in files]
    assert types == ["image/svg+xml", "text/css", "text/javascript"]
    assert all("immutable" in file.headers["cache-control"] for file in files)
    assert "== uplot" in varve.request("GET", "/page/notices.txt").checked().text

    assert varve.request("GET", "/page/none.js").status == 404
    # A sender that lacks the path of a write endpoint must not hear that all is well.
    assert varve.request("POST", "/", b"m f=1").status == 404


def test_the_lock_file_pins_every_library_and_names_no_registry() -> None:
    locked = json.loads((ROOT / "server/page/package-lock.json").read_text())["packages"]
    del locked[""]
    assert all("integrity" in entry and "resolved" not in entry for entry in locked.values())


@pytest.mark.peers
def test_the_page_works_in_chromium() -> None:
    modules = packages.node_modules("playwright-core", "1.66.1")
    environment = os.environ | {"NODE_PATH": str(modules), "VARVE": str(VARVE)}
    script = ROOT / "tests/page/explore.test.cjs"
    subprocess.run(["node", "--test", script], env=environment, check=True, timeout=1200)
