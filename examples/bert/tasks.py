"""The two kinds of training data. A batch depends only on the seed and its number."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from .model import Classifier, Config, MaskedModel

MASKED_SHARE = 0.15
# Each new length costs a plan, so there are few of them.
LENGTH_STEP = 16


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are not blank, by their numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as that. ({error})") from error
    lines = enumerate(io.StringIO(text), 1)
    return {number: line.rstrip("\n") for number, line in lines if line.strip()}


def cells_of(line: str) -> list[str]:
    """Spreadsheets quote whole cells. In data sets, a text may just start with a quotation."""
    try:
        return next(csv.reader([line], "excel-tab", strict=True))
    except csv.Error:
        return line.split("\t")


def read_cells(path: Path, counts: tuple[int, ...], expected: str) -> dict[int, list[str]]:
    """The cells of each line, by its number."""
    rows = {}
    for number, line in read_lines(path).items():
        rows[number] = [cell.strip() for cell in cells_of(line.rstrip())]
        if len(rows[number]) not in counts or not all(rows[number]):
            raise ValueError(f"{path}, line {number}: expected {expected}")
    if not rows:
        raise ValueError(f"{path} is empty")
    return rows


def encode(tokenizer: Tokenizer, texts: Iterable[Sequence[str]], length: int) -> list[np.ndarray]:
    """The tokens, segments and lengths of texts, or of pairs of them."""
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length)
    encoded = tokenizer.encode_batch([tuple(each) if each[1:] else each[0] for each in texts])
    return [
        np.array([each.ids for each in encoded]),
        np.array([each.type_ids for each in encoded]),
        np.array([sum(each.attention_mask) for each in encoded]),
    ]


def trimmed(batch: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Without most of the padding that all its examples have."""
    tokens, segments, lengths, *rest = batch
    width = -(-lengths.max() // LENGTH_STEP) * LENGTH_STEP
    return [tokens[:, :width], segments[:, :width], lengths, *rest]


class Task:
    count: int

    def rows(self, number: int, size: int, seed: int) -> np.ndarray:
        """The examples of a batch. Each pass over the data has an order of its own."""
        passes, places = np.divmod(np.arange(number * size, (number + 1) * size), self.count)
        orders = {
            each: np.random.default_rng([seed, 0, each]).permutation(self.count)
            for each in set(passes)
        }
        return np.array([orders[each][place] for each, place in zip(passes, places, strict=True)])

    def in_order(self, size: int, part: int = 0, parts: int = 1) -> Iterator[list[np.ndarray]]:
        """Batches to measure a model on. The parts together hold each example once."""
        for start in range(part * size, self.count, parts * size):
            yield self.fixed_batch(np.arange(start, min(start + size, self.count)))

    def fixed_batch(self, rows: np.ndarray) -> list[np.ndarray]:
        raise NotImplementedError


class Classification(Task):
    """Each line is a label, a tab and a text, and perhaps a tab and a second text.

    `classes` are a model's labels. Only data that `trains` it may have others, and replaces them.
    """

    optimizer, learning_rate, measure = "adamw", 2e-5, "accuracy"

    def __init__(
        self, path: Path, tokenizer: Tokenizer, length: int, classes: list[str], trains: bool
    ) -> None:
        examples = read_cells(path, (2, 3), "a label, a tab and a text")
        labels = [cells[0] for cells in examples.values()]
        if trains and len(set(labels)) < 2:
            raise ValueError(f"{path} needs examples of at least two labels")
        if trains and labels.count(labels[0]) == 1:
            raise ValueError(
                f"only the first line of {path} has the label {labels[0]!r}. "
                "If it is a header, remove it."
            )
        self.classes = sorted(set(labels)) if trains and set(labels) != set(classes) else classes
        numbers = {name: number for number, name in enumerate(self.classes)}
        for line, label in zip(examples, labels, strict=True):
            if label not in numbers:
                raise ValueError(
                    f"{path}, line {line}: {label!r} is not among the model's labels, {classes}"
                )
        self.count = len(labels)
        self.columns = encode(tokenizer, (cells[1:] for cells in examples.values()), length)
        self.columns.append(np.array([numbers[label] for label in labels]))

    def network(self, config: Config) -> Classifier:
        return Classifier(config, len(self.classes))

    def batch(self, number: int, size: int, seed: int) -> list[np.ndarray]:
        rows = self.rows(number, size, seed)
        return [column[rows] for column in self.columns]

    def fixed_batch(self, rows: np.ndarray) -> list[np.ndarray]:
        return trimmed([column[rows] for column in self.columns])


class Pretraining(Task):
    """Running text, cut into sequences of the full length, with some tokens to guess."""

    optimizer, learning_rate, measure = "lamb", 4e-4, "masked-LM accuracy"

    def __init__(
        self, path: Path, tokenizer: Tokenizer, length: int, classes: list[str], trains: bool
    ) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        lines = list(read_lines(path).values())
        encoded = tokenizer.encode_batch(lines, add_special_tokens=False)
        stream = np.array([token for line in encoded for token in line.ids])
        self.count = len(stream) // (length - 2)
        if not self.count:
            raise ValueError(f"{path} has {len(stream)} tokens, too few for a length of {length}")
        words = tokenizer.get_vocab()
        first, last, self.mask = words["[CLS]"], words["[SEP]"], words["[MASK]"]
        body = stream[: self.count * (length - 2)].reshape(self.count, -1)
        self.tokens = np.pad(body, ((0, 0), (1, 1)), constant_values=(first, last))
        self.vocabulary = len(words)
        self.classes: list[str] = []

    def network(self, config: Config) -> MaskedModel:
        return MaskedModel(config)

    def batch(self, number: int, size: int, seed: int) -> list[np.ndarray]:
        return self._masked(self.rows(number, size, seed), np.random.default_rng([seed, 1, number]))

    def fixed_batch(self, rows: np.ndarray) -> list[np.ndarray]:
        """A sequence has the same masks in any batch, so that measurements can be compared."""
        singles = [self._masked(row[None], np.random.default_rng([0, 3, row])) for row in rows]
        for place, single in enumerate(singles):
            single[3] += place * self.tokens.shape[1]
        return [np.concatenate(column) for column in zip(*singles, strict=True)]

    def _masked(self, rows: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        tokens = self.tokens[rows]
        size, length = tokens.shape
        places = random.random((size, length - 2)).argsort()[
            :, : max(1, round(MASKED_SHARE * length))
        ]
        chosen = (places + 1 + length * np.arange(size)[:, None]).ravel()
        labels = tokens.flat[chosen]
        # Of those, 80% are masked, 10% are replaced at random, and 10% stay.
        fate, others = (
            random.random(len(chosen)),
            random.integers(self.vocabulary, size=len(chosen)),
        )
        tokens.flat[chosen] = np.select([fate < 0.8, fate < 0.9], [self.mask, others], labels)
        return [tokens, np.zeros_like(tokens), np.full(size, length), chosen, labels]
