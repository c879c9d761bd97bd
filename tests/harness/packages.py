"""Programs from Debian packages, unpacked without being installed so that no service starts."""

import subprocess
import tempfile
from pathlib import Path

from harness.paths import CACHE


def program(package: str, name: str | None = None) -> Path:
    """The path of a package's program, by default its namesake. Fetches the package once."""
    folder = CACHE / "peers" / package
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _run(["apt-get", "download", package], scratch)
            (archive,) = Path(scratch).glob("*.deb")
            _run(["dpkg", "-x", archive.name, "unpacked"], scratch)
            Path(scratch, "unpacked").rename(folder)
    return folder / "usr/bin" / (name or package)


def _run(command: list[str], folder: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"`{' '.join(command)}` failed:\n{result.stderr}")
