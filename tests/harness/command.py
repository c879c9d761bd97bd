"""Runs the verbs of the command line, as a shell would."""

import os
import pty
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.paths import VARVE
from harness.service import PATIENCE_SECONDS


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    def checked(self) -> "Run":
        if self.code != 0:
            raise RuntimeError(f"varve ended with {self.code}:\n{self.err}")
        return self


def environment(**variables: str) -> dict[str, str]:
    """Without the developer's own settings."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("VARVE_", "NO_COLOR")) and not name.lower().endswith("_proxy")
    }
    return inherited | {"TERM": "xterm", "TZ": "UTC"} | variables


def run(*arguments: str | Path, stdin: str | bytes = b"", **variables: str) -> Run:
    done = subprocess.run(
        [VARVE, *arguments],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=environment(**variables),
        timeout=PATIENCE_SECONDS,
    )
    return Run(done.returncode, done.stdout.decode(), done.stderr.decode())


def run_on_terminal(*arguments: str | Path, **variables: str) -> str:
    """All that a terminal gets from both streams."""
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [VARVE, *arguments],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=environment(**variables),
    ):
        os.close(theirs)
        try:
            while piece := os.read(ours, 4096):
                shown += piece
        except OSError:
            pass  # This is how a terminal ends.
    os.close(ours)
    return shown.decode()
