"""Fresh servers, and what is timed on them."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from bench.load import Load
from harness.databases import Database, Varve, VictoriaMetrics
from harness.paths import CACHE
from harness.service import Service

AnyService = TypeVar("AnyService", bound=Service)
Result = TypeVar("Result")


@contextmanager
def fresh(kind: type[AnyService]) -> Iterator[AnyService]:
    """A running, empty server. Not under /tmp, which may be memory, where a sync is free."""
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder, kind(Path(folder)) as server:
        yield server


def on_each(measure: Callable[[Database], Result]) -> tuple[Result, Result]:
    """What a fresh Varve gives, and then a fresh peer."""
    with fresh(Varve) as varve:
        ours = measure(varve)
    with fresh(VictoriaMetrics) as peer:
        return ours, measure(peer)


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def ingest_seconds(load: Load, database: Database) -> float:
    """From the first request until all is sealed."""
    return seconds_of(lambda: load.send(database.port)) + seconds_of(database.seal)
