"""The benchmark's times mean something only if it notices a wrong answer."""

from typing import Any

import pytest

from bench.answers import Comparison, difference


def vector(time: float = 1, **values: float) -> Any:
    return {
        "result": [
            {"metric": {"host": host}, "value": [time, str(value)]}
            for host, value in values.items()
        ]
    }


@pytest.mark.parametrize(
    ("comparison", "ours", "theirs", "same"),
    [
        (Comparison.VALUES, vector(a=1, b=2), vector(b=2, a=1 + 1e-12), True),
        (Comparison.VALUES, vector(a=1), vector(a=1.000001), False),
        (Comparison.VALUES, vector(a=1), vector(a=1, b=2), False),
        (Comparison.VALUES, vector(a=1), vector(time=2, a=1), False),
        (Comparison.VALUES, vector(), vector(), False),
        (Comparison.RANKING, vector(a=1, b=2), vector(c=1, b=2), True),
        (Comparison.RANKING, vector(a=1, b=2), vector(c=2, b=2), False),
        (Comparison.RATE, vector(a=1), vector(a=1.04), True),
        (Comparison.RATE, vector(a=1), vector(a=1.06), False),
        (Comparison.SET, ["a", "b"], ["b", "a"], True),
        (Comparison.SET, [{"host": "a"}], [{"host": "b"}], False),
    ],
)
def test_only_the_peers_known_departures_are_forgiven(
    comparison: Comparison, ours: Any, theirs: Any, same: bool
) -> None:
    assert (difference(comparison, ours, theirs) is None) == same
