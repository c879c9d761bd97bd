from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.cluster import Store
from harness.databases import Varve
from harness.targets import ScrapingVarve, Targets


def _serve(server: Varve) -> Iterator[Varve]:
    with server:
        yield server
        # Whatever a test did, the server must have survived it.
        server.stop()


@pytest.fixture
def varve(tmp_path: Path) -> Iterator[Varve]:
    """A running, empty server."""
    yield from _serve(Varve(tmp_path / "varve"))


@pytest.fixture(scope="module")
def module_varve(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Varve]:
    """A server that a module's tests share."""
    yield from _serve(Varve(tmp_path_factory.mktemp("varve")))


@pytest.fixture
def scraper(tmp_path: Path) -> Iterator[Varve]:
    """A running ScrapingVarve with no job yet."""
    yield from _serve(ScrapingVarve(tmp_path / "varve").with_memory(128))


@pytest.fixture
def site() -> Iterator[Targets]:
    with Targets() as targets:
        yield targets


@pytest.fixture(scope="module")
def store(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Store]:
    with Store(tmp_path_factory.mktemp("store")) as running:
        yield running
