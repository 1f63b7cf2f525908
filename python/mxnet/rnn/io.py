"""Sentences as numbers, in batches of similar length."""

from __future__ import annotations

import bisect
import itertools
import logging
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._typing import DType
from ..io import DataBatch, DataDesc, DataIter


def encode_sentences(
    sentences: Iterable[Iterable[Any]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Any = "\n",
    start_label: int = 0,
    unknown_token: Any = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Return the sentences as lists of numbers, and the table from words to those.

    Args:
        sentences: Lists of words.
        vocab: A table to use. By default words are numbered as they come.
        invalid_label, invalid_key: The number and the word that stand for padding in a new table.
        start_label: The first number in a new table.
        unknown_token: What a word counts as that ``vocab`` lacks.
    """
    table = {invalid_key: invalid_label} if vocab is None else vocab
    taken = {invalid_label, *table.values()}
    unused = (number for number in itertools.count(start_label) if number not in taken)

    def encode(word: Any) -> int:
        if vocab is not None and word not in table:
            if not unknown_token:
                raise AssertionError(f"vocab lacks {word!r}, and there is no unknown_token")
            word = unknown_token
        if word not in table:
            table[word] = next(unused)
        return table[word]

    return [list(map(encode, sentence)) for sentence in sentences], table


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model, in which each label is the next word.

    Args:
        sentences: Lists of word numbers.
        batch_size: The number of sentences in a batch.
        buckets: The lengths to pad to. By default those that can fill a batch.
        invalid_label: The number to pad with.
        data_name, label_name: The names of the two arrays.
        dtype: Their type.
        layout: "NT" or "TN", for batch and time.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: DType = "float32",
        layout: str = "NT",
    ) -> None:
        super().__init__(batch_size)
        if layout not in ("NT", "TN"):
            raise ValueError(f"layout must be 'NT' or 'TN', not {layout!r}")
        self.data_name, self.label_name, self.invalid_label = data_name, label_name, invalid_label
        self.dtype, self.layout, self.major_axis = dtype, layout, layout.find("N")
        lengths = Counter(map(len, sentences))
        sizes = sorted(buckets or (n for n, count in lengths.items() if n and count >= batch_size))
        rows: dict[int, list[list[int]]] = {size: [] for size in sizes}
        for sentence in sentences:
            if (place := bisect.bisect_left(sizes, len(sentence))) < len(sizes):
                size = sizes[place]
                rows[size].append([*sentence, *[invalid_label] * (size - len(sentence))])
        self.buckets = [size for size in rows if rows[size]]
        if not self.buckets:
            raise ValueError(f"no sentence fits the buckets {sizes}")
        self.data = [np.array(rows[size], dtype) for size in self.buckets]
        if dropped := len(sentences) - sum(map(len, self.data)):
            logging.warning("%d sentences are longer than %d, and are left out", dropped, sizes[-1])
        self.default_bucket_key = self.buckets[-1]
        self.provide_data, self.provide_label = self._describe(self.default_bucket_key)
        self.idx = [
            (bucket, start)
            for bucket, table in enumerate(self.data)
            for start in range(0, len(table) - batch_size + 1, batch_size)
        ]
        self.reset()

    def _describe(self, length: int) -> list[list[DataDesc]]:
        shape = (length, self.batch_size) if self.major_axis else (self.batch_size, length)
        names = self.data_name, self.label_name
        return [[DataDesc(name, shape, layout=self.layout)] for name in names]

    def reset(self) -> None:
        self.curr_idx = 0
        random.shuffle(self.idx)
        for table in self.data:
            np.random.shuffle(table)

    def next(self) -> DataBatch:
        if self.curr_idx == len(self.idx):
            raise StopIteration
        bucket, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[bucket][start : start + self.batch_size]
        following = np.pad(words[:, 1:], [(0, 0), (0, 1)], constant_values=self.invalid_label)
        data, label = (
            [nd.array(x.T if self.major_axis else x, dtype=self.dtype)] for x in (words, following)
        )
        length = self.buckets[bucket]
        return DataBatch(data, label, 0, None, length, *self._describe(length))
