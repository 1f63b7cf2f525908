"""Data sets, and the loader that batches them."""
