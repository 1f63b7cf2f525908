"""What the two sides of the BERT benchmarks share."""

import numpy as np

RATE = 2e-5
# Tokens, segments, lengths and labels.
Batch = list[np.ndarray]


def first_head(width: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 0.02, (2, width)).astype("float32")


def make_batch(number: int, size: int, length: int, padded: bool) -> Batch:
    """Random words, whose range gives the label away."""
    random = np.random.default_rng(number)
    labels = random.integers(2, size=size)
    tokens = random.integers(2000, 4000, (size, length)) + 20000 * labels[:, None]
    tokens[:, 0] = 101
    lengths = random.integers(16, length + 1, size) if padded else np.full(size, length)
    return [tokens, np.zeros_like(tokens), lengths, labels]
