"""Runs Varve and its peers on loopback, for the end-to-end tests and the benchmark."""
