"""The manual's first examples, run as a reader would type them, and its links."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import command
from harness.databases import Varve
from harness.paths import ROOT, VARVE

# A block's language and text, and the output that a block with no language shows after it.
EXAMPLE = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


class FromCheckout(Varve):
    """Started by the manual's command, in a folder that stands for the checkout."""

    def command(self) -> list[str | Path]:
        run = [f"{ROOT}/scripts/run", "--listen", self.address]
        return ["env", f"--chdir={self.folder}", f"VARVE={VARVE}", *run]


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_examples_work(page: str, tmp_path: Path) -> None:
    (tmp_path / "build").symlink_to(VARVE.parent)
    (_, start, _), *examples = EXAMPLE.findall((ROOT / page).read_text())
    assert start.startswith("scripts/run")
    with FromCheckout(tmp_path) as varve:
        script = 'curl() { command curl --silent --fail-with-body "$@"; }\n'
        for language, text, shown in examples:
            if language == "toml":
                command.run("check", "--config", "/dev/stdin", stdin=text).checked()
                continue
            done = subprocess.run(
                ["bash", "-ec", script + text.replace("127.0.0.1:8086", varve.address)],
                cwd=tmp_path,
                env=command.environment(VARVE_URL=varve.url),
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, text + done.stdout + done.stderr
            assert shown in ("", done.stdout)
            script += text if text.startswith("export") else ""
        assert varve.export()
        varve.stop()


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere() -> None:
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)
