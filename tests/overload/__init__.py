"""Loads far larger than `--memory`, to see that the server stays inside it."""
