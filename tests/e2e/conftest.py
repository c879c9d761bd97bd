from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.databases import Varve


def _serve(folder: Path) -> Iterator[Varve]:
    with Varve(folder) as server:
        yield server
        # Whatever a test did, the server must have survived it.
        server.stop()


@pytest.fixture
def varve(tmp_path: Path) -> Iterator[Varve]:
    """A running, empty server."""
    yield from _serve(tmp_path / "varve")


@pytest.fixture(scope="module")
def module_varve(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Varve]:
    """A server that a module's tests share."""
    yield from _serve(tmp_path_factory.mktemp("varve"))
