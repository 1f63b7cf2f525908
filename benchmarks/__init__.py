"""Benchmarks. `benchmarks/run` starts them."""
