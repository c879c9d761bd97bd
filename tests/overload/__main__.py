"""Loads Varve with far more than fits in --memory, and fails if its peak resident size is more."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.databases import Varve
from overload import limits
from overload.limits import MIB
from overload.loads import AggregatedCpu, Churn, Cpu, Crowd, Load
from overload.run import Run

# Each is made for a memory of so many MiB.
LOADS: dict[str, Callable[[int], Load]] = {
    "cpu": lambda _: Cpu(hosts=10_000, steps=4_320),
    "aggregates": lambda _: AggregatedCpu(hosts=4_000, steps=4_320),
    "churn": lambda _: Churn(series=5_000_000, alive=50_000),
    "crowd": lambda mebibytes: Crowd(lines=400 * mebibytes, rounds=12),
}


@contextmanager
def server_with(mebibytes: int) -> Iterator[Varve]:
    with tempfile.TemporaryDirectory(prefix="varve-overload-") as folder:
        with Varve(Path(folder)).with_memory(mebibytes) as varve:
            yield varve


def stays_inside(name: str, mebibytes: int) -> bool:
    with server_with(mebibytes) as varve:
        outcome = Run(varve, LOADS[name](mebibytes)).perform()
    print(f"{name}: {outcome.samples:,} samples under --memory {mebibytes}MiB")
    for phase, peak in outcome.peak_bytes.items():
        print(f"  peak through {phase}: {peak / MIB:.0f} MiB")
    for (client, status), count in sorted(outcome.replies.items()):
        print(f"  {client} got {status}: {count:,} times", flush=True)
    return max(outcome.peak_bytes.values()) <= mebibytes * MIB


def refuses_quickly() -> bool:
    print(f"limits: under --memory {limits.MEMORY_MIB}MiB")
    passed = True
    with server_with(limits.MEMORY_MIB) as varve:
        varve.write(limits.WIDE).checked()
        for name, excess in limits.EXCESSES.items():
            send = excess.prepare()
            began = time.perf_counter()
            status = send(varve).status
            seconds = time.perf_counter() - began
            peak = varve.peak_memory_bytes() / MIB
            print(f"  {name}: {status} in {seconds:.3f} s; peak so far {peak:.0f} MiB")
            passed &= status == excess.status and seconds < 1 and peak <= limits.MEMORY_MIB
    return passed


def main() -> None:
    runs = [*LOADS, "limits"]
    parser = argparse.ArgumentParser("scripts/overload", description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"of {', '.join(runs)}")
    parser.add_argument("--memory", type=int, default=512, metavar="MIB", help="for the loads")
    options = parser.parse_args()
    if unknown := set(options.runs) - set(runs):
        parser.error(f"there is no run called {unknown.pop()}")
    failed = [
        name
        for name in options.runs or runs
        if not (stays_inside(name, options.memory) if name in LOADS else refuses_quickly())
    ]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


main()
