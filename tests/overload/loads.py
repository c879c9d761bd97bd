"""What is written, what is asked meanwhile, and how to tell that all of it was stored."""

import gzip
import http.client
import random
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from bench import queries
from bench.load import GENERATOR, START_SECONDS
from bench.queries import HOUR, MINUTE, Query
from harness.databases import Varve, aggregate_table
from harness.query_api import EVERYTHING

INTERVAL_SECONDS = 10
LINES_PER_REQUEST = 10_000
YEAR = 365 * 24 * HOUR

# Each names all that is stored, and may be refused for it.
GREEDY = [
    Query("all-samples", EVERYTHING + "[10y]"),
    Query("all-series", f"count(last_over_time({EVERYTHING}[10y]))"),
    Query("graph-of-all", EVERYTHING, 3 * HOUR, INTERVAL_SECONDS),
    Query("list-of-all", EVERYTHING, YEAR, endpoint="series"),
    Query("census", "", YEAR, endpoint="status/tsdb"),
    Query("retention", "", YEAR, endpoint="status/retention"),
]


@dataclass(frozen=True)
class Write:
    body: bytes
    time: float  # Of its newest sample, in seconds.
    gzipped: bool = False


class Load(ABC):
    writers = 4
    configuration = ""
    dashboard: list[Query]  # These must all be answered.
    greedy = GREEDY

    @abstractmethod
    def writes(self) -> Iterator[Write]:
        """Made as they are sent, since together they may not fit on the disk."""

    @abstractmethod
    def expected_samples(self) -> int:
        """How many the writes hold."""

    def stored_samples(self, varve: Varve) -> int:
        """Counts an export, which has to cope with more series than any query may name."""
        connection = http.client.HTTPConnection(varve.address)
        connection.request("GET", "/api/v1/export?" + urlencode({"match[]": EVERYTHING}))
        with connection.getresponse() as reply:
            return sum(piece.count(b"\n") for piece in iter(lambda: reply.read(2**20), b""))


def _time_of(step: int) -> int:
    return START_SECONDS + step * INTERVAL_SECONDS


def _count(varve: Varve, selector: str) -> int:
    counts = varve.vector(f"sum(count_over_time({selector}[2y]))", START_SECONDS + YEAR)
    return round(counts.get("{}", 0))


class Cpu(Load):
    """The benchmark's workload of that name."""

    dashboard = queries.CPU

    def __init__(self, hosts: int, steps: int) -> None:
        self._hosts = hosts
        self._steps = steps

    def writes(self) -> Iterator[Write]:
        shape = [self._hosts, self._steps, START_SECONDS * 1000, INTERVAL_SECONDS * 1000]
        with subprocess.Popen([GENERATOR, "cpu", *map(str, shape)], stdout=subprocess.PIPE) as run:
            assert run.stdout is not None
            while length := run.stdout.readline():
                body = run.stdout.read(int(length))
                yield Write(body, int(body[body.rindex(b" ") :]) / 1e9)

    def expected_samples(self) -> int:
        return self._hosts * self._steps * 10

    def stored_samples(self, varve: Varve) -> int:
        return sum(_count(varve, name) for name in varve.api("label/__name__/values", {}))


class AggregatedCpu(Cpu):
    """With aggregates that have a step for each sample, so that their folder is loaded too."""

    FIELDS = ("user", "system", "idle")
    configuration = "".join(
        aggregate_table(f"copy:{field}", f"max_over_time(cpu_usage_{field}[10s])", "10s")
        for field in FIELDS
    )

    def expected_samples(self) -> int:
        return super().expected_samples() + self._hosts * self._steps * len(self.FIELDS)


class Churn(Load):
    """Pods with a series and a label each, all replaced every few steps, beside one that stays."""

    STEPS_PER_GENERATION = 4

    dashboard = [
        Query("steady-series", "max_over_time(cluster_up[1m])", 2 * HOUR, MINUTE),
        Query("one-pod", 'pod_cpu{pod="api-0-0-7"}', 2 * HOUR, MINUTE),
        Query("one-node", 'sum(pod_cpu{node="node-7"})', 2 * HOUR, MINUTE),
        Query("label-names", "", YEAR, endpoint="labels"),
        Query("nodes", "", YEAR, endpoint="label/node/values"),
    ]
    greedy = [*GREEDY, Query("pods", "", YEAR, endpoint="label/pod/values")]

    def __init__(self, series: int, alive: int) -> None:
        self._requests_per_step = alive // LINES_PER_REQUEST
        self._steps = series // alive * self.STEPS_PER_GENERATION

    def writes(self) -> Iterator[Write]:
        template = "".join(
            f"pod,namespace=team-{n % 20},node=node-{n % 500},pod=api-%-{n} cpu={n % 97}.5 @\n"
            for n in range(LINES_PER_REQUEST)
        )
        for step in range(self._steps):
            time = _time_of(step)
            for part in range(self._requests_per_step):
                text = template.replace("%", f"{step // self.STEPS_PER_GENERATION}-{part}")
                text += "cluster up=1 @\n" if part == 0 else ""
                yield Write(text.replace("@", f"{time}000000000").encode(), time)

    def expected_samples(self) -> int:
        return self._steps * (self._requests_per_step * LINES_PER_REQUEST + 1)


class Crowd(Load):
    """Many writers at once, with bodies that take the most memory for their size."""

    writers = 32
    dashboard = [Query("names", "", YEAR, endpoint="label/__name__/values")]

    def __init__(self, lines: int, rounds: int) -> None:
        """Each body takes about as much memory as so many `lines` of new series."""
        self._rounds = rounds
        chance = random.Random(1)
        fields = [f"f{n}=1" for n in range(40)]
        # The lines of each, and their number of samples. An @ stands for the round.
        self._kinds = [
            ([f"short,round=@ v=1 {n}" for n in range(lines * 3)], 1),
            ([f"fresh,id=@-{n} v=1 1" for n in range(lines)], 1),
            ([f'text,round=@ v="{"x" * 10_000}" {n}' for n in range(lines // 120)], 1),
            ([f"keyed,note={'x' * 1000},round=@ v=1 {n}" for n in range(lines // 3)], 1),
            (
                [
                    f"sparse,round=@ {','.join(chance.sample(fields, 10))} {n}"
                    for n in range(lines // 4)
                ],
                10,
            ),
        ]

    def writes(self) -> Iterator[Write]:
        texts = ["\n".join(lines) for lines, _ in self._kinds]
        for number in range(self._rounds):
            for text in texts:
                body = text.replace("@", str(number)).encode()
                yield Write(gzip.compress(body, 1), 1, True) if number % 2 else Write(body, 1)

    def expected_samples(self) -> int:
        return self._rounds * sum(len(lines) * samples for lines, samples in self._kinds)
