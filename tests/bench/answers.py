"""Decides whether two servers gave the same answer."""

import enum
import math
from collections import defaultdict
from typing import Any

# The peer keeps about 12 significant digits.
ROUNDING = 1e-9
# PromQL does not extrapolate a counter below zero and the peer does not extrapolate at all, so just
# after a reset they differ by up to one scrape of the 21 in a window.
AFTER_RESET = 0.05

Points = dict[tuple[object, float], float]  # By series and time.


class Comparison(enum.Enum):
    VALUES = "values"  # The same series and times, and values equal to rounding.
    RANKING = "ranking"  # The same values at each time; ties may go to different series.
    RATE = "rate"  # As VALUES, but within AFTER_RESET. See also Query.checks.
    SET = "set"  # The same names, values or label sets, in any order.


def difference(comparison: Comparison, ours: Any, theirs: Any) -> str | None:
    """How the `data` of two replies differ, or None. An empty answer proves nothing, so fails."""
    if comparison is Comparison.SET:
        return _difference_of_keys(_members(ours), _members(theirs))

    # The peer keeps the metric's name through functions that drop it in PromQL.
    named = any("__name__" in series["metric"] for series in ours["result"])
    our_points, their_points = _points(ours, named), _points(theirs, named)
    if comparison is Comparison.RANKING:
        our_points, their_points = _ranked(our_points), _ranked(their_points)
    if fault := _difference_of_keys(set(our_points), set(their_points)):
        return fault

    tolerance = AFTER_RESET if comparison is Comparison.RATE else ROUNDING
    wrong = [
        f"{value} against {their_points[key]} at {key}"
        for key, value in our_points.items()
        if not math.isclose(value, their_points[key], rel_tol=tolerance, abs_tol=1e-12)
    ]
    return f"{len(wrong)} of {len(our_points)} values differ: {wrong[0]}" if wrong else None


def _difference_of_keys(ours: set[Any], theirs: set[Any]) -> str | None:
    for side, extra in (("first", ours - theirs), ("second", theirs - ours)):
        if extra:
            return f"only the {side} answer has {min(extra)}, and {len(extra) - 1} more"
    return None if ours else "both answers are empty"


def _members(data: list[Any]) -> set[Any]:
    return {item if isinstance(item, str) else tuple(sorted(item.items())) for item in data}


def _points(data: Any, named: bool) -> Points:
    points: Points = {}
    for series in data["result"]:
        labels = sorted(item for item in series["metric"].items() if named or item[0] != "__name__")
        key = str(labels)
        for time, value in series.get("values") or [series["value"]]:
            if value != "NaN":  # The peer leaves these out.
                points[key, round(time, 3)] = float(value)
    return points


def _ranked(points: Points) -> Points:
    by_time = defaultdict(list)
    for (_, time), value in points.items():
        by_time[time].append(value)
    return {
        (rank, time): value
        for time, values in by_time.items()
        for rank, value in enumerate(sorted(values))
    }
