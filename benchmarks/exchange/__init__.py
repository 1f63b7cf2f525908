"""Benchmarks of the exchange with other runtimes."""
