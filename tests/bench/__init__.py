"""Races Varve against VictoriaMetrics. docs/performance.md has the method."""
