"""Sequences, metrics, plots, benchmarks and peers."""
