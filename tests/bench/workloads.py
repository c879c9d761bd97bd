"""The workloads, and how many times better than the peer Varve aims to be on each."""

from dataclasses import dataclass, replace

from bench import queries
from bench.load import START_SECONDS, Shape
from bench.queries import Query

# The queries name sources up to this many.
FEWEST_SOURCES = 10


@dataclass(frozen=True)
class Targets:
    ingest: float
    memory: float
    disk: float
    queries: float | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    kind: str  # As the generator knows it.
    sources: int
    series_per_source: int
    steps: int
    interval_seconds: int
    queries: list[Query]
    targets: Targets

    @property
    def samples(self) -> int:
        return self.sources * self.series_per_source * self.steps

    @property
    def shape(self) -> Shape:
        return Shape(self.kind, self.sources, self.steps, self.interval_seconds)

    def scaled(self, factor: float) -> "Workload":
        return replace(self, sources=max(FEWEST_SOURCES, round(self.sources * factor)))

    def end_time(self, repeat: int, share_written: float = 1) -> float:
        """Just inside the data, different on each repeat, and never on a round minute."""
        last_step = int((self.steps - 1) * share_written)
        return START_SECONDS + last_step * self.interval_seconds - repeat % 30 - 0.5


WORKLOADS = [
    Workload("cpu", "cpu", 1_000, 10, 4_320, 10, queries.CPU, Targets(10, 1.5, 1.3, 4)),
    Workload("wide", "cpu", 100_000, 10, 20, 10, queries.WIDE, Targets(8, 2, 3, 4)),
    Workload("sensors", "sensors", 2_000, 3, 2_160, 10, queries.SENSORS, Targets(5, 1.5, 1.1)),
    Workload("fleet", "fleet", 100, 200, 1_440, 15, queries.FLEET, Targets(2.5, 1.5, 1.3, 4)),
    Workload("fleet-wide", "fleet", 5_000, 200, 12, 15, queries.FLEET_WIDE, Targets(2.5, 2, 2)),
]


def workload_named(name: str, scale: float) -> Workload:
    return next(each for each in WORKLOADS if each.name == name).scaled(scale)
