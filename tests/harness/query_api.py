"""Prometheus's query API, with answers in a form that is easy to compare."""

from collections.abc import Mapping
from typing import Any

from harness.service import Service

EVERYTHING = '{__name__=~".+"}'

Matrix = dict[str, list[tuple[float, float]]]  # Times and values, by series.


def spell(labels: Mapping[str, str]) -> str:
    """As in `m{a="x",b="y"}`, or `m` alone, or `{}`. Nothing is escaped."""
    name = labels.get("__name__", "")
    rest = ",".join(f'{key}="{labels[key]}"' for key in sorted(labels) if key != "__name__")
    return f"{name}{{{rest}}}" if rest or not name else name


class QueryServer(Service):
    def api(self, path: str, parameters: Mapping[str, object]) -> Any:
        """The `data` of a successful call."""
        return self.get(f"/api/v1/{path}", parameters).checked().json()["data"]

    def vector(self, query: str, time: float | None = None) -> dict[str, float]:
        data = self.api("query", {"query": query} | ({} if time is None else {"time": time}))
        return {name: value for name, [(_, value)] in _matrix(data).items()}

    def window(self, query: str, time: float) -> Matrix:
        """Evaluates at one time, and keeps the times of the answer."""
        return _matrix(self.api("query", {"query": query, "time": time}))

    def graph(self, query: str, start: float, end: float, step: float) -> Matrix:
        parameters = {"query": query, "start": start, "end": end, "step": step}
        return _matrix(self.api("query_range", parameters))


def _matrix(data: Any) -> Matrix:
    if data["resultType"] == "scalar":
        return {"scalar": [(data["result"][0], float(data["result"][1]))]}
    matrix = {
        spell(series["metric"]): [
            (time, float(value)) for time, value in series.get("values") or [series["value"]]
        ]
        for series in data["result"]
    }
    if len(matrix) < len(data["result"]):
        raise RuntimeError(f"an answer holds one series twice: {sorted(matrix)}")
    return matrix
