"""Other projects' packages, unpacked once into the cache, so that no service is installed."""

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


def conda_program(package: str, name: str) -> Path:
    """The same for a package from conda-forge."""
    folder = CACHE / "peers" / package
    if not (folder / "bin" / name).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder)]
        _run([*create, "--channel", "conda-forge", package], str(folder.parent))
    return folder / "bin" / name


def node_modules(package: str, version: str) -> Path:
    """A folder for NODE_PATH that holds a package from npm."""
    folder = CACHE / "peers" / f"{package.replace('/', '-')}-{version}"
    if not (folder / "node_modules" / package).exists():
        folder.mkdir(parents=True, exist_ok=True)
        quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
        _run(["npm", "install", "--prefix", ".", *quietly, f"{package}@{version}"], str(folder))
    return folder / "node_modules"


def _run(command: list[str], folder: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"`{' '.join(command)}` failed:\n{result.stderr}")
