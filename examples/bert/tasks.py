"""The two kinds of training data. A batch depends only on the seed and its number."""

import csv
import io
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from .model import Classifier, Config, MaskedModel

MASKED_SHARE = 0.15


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


class Task:
    def __init__(self, count: int, seed: int) -> None:
        self.count, self.seed = count, seed

    def rows(self, number: int, size: int) -> np.ndarray:
        """The examples of a batch. Each pass over the data has an order of its own."""
        passes, places = np.divmod(np.arange(number * size, (number + 1) * size), self.count)
        orders = {
            each: np.random.default_rng([self.seed, 0, each]).permutation(self.count)
            for each in set(passes)
        }
        return np.array([orders[each][place] for each, place in zip(passes, places, strict=True)])


class Classification(Task):
    """Each line is a label, a tab and a text, and perhaps a tab and a second text."""

    optimizer, learning_rate = "adamw", 2e-5

    def __init__(self, path: Path, tokenizer: Tokenizer, length: int, seed: int) -> None:
        examples = []
        for number, line in read_lines(path).items():
            cells = [cell.strip() for cell in cells_of(line.rstrip())]
            if len(cells) not in (2, 3) or not all(cells):
                raise ValueError(f"{path}, line {number}: expected a label, a tab and a text")
            examples.append(cells)
        self.classes, self.labels = np.unique([cells[0] for cells in examples], return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError(f"{path} needs examples of at least two labels")
        if np.count_nonzero(self.labels == self.labels[0]) == 1:
            raise ValueError(
                f"only the first line of {path} has the label {examples[0][0]!r}. "
                "If it is a header, remove it."
            )
        super().__init__(len(examples), seed)
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length)
        encoded = [tokenizer.encode(text, pair[0] if pair else None) for _, text, *pair in examples]
        self.tokens = np.array([each.ids for each in encoded])
        self.segments = np.array([each.type_ids for each in encoded])
        self.lengths = np.array([sum(each.attention_mask) for each in encoded])

    def network(self, config: Config) -> Classifier:
        return Classifier(config, len(self.classes))

    def batch(self, number: int, size: int) -> list[np.ndarray]:
        rows = self.rows(number, size)
        return [column[rows] for column in (self.tokens, self.segments, self.lengths, self.labels)]


class Pretraining(Task):
    """Running text, cut into sequences of the full length, with some tokens to guess."""

    optimizer, learning_rate = "lamb", 4e-4

    def __init__(self, path: Path, tokenizer: Tokenizer, length: int, seed: int) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        lines = list(read_lines(path).values())
        encoded = tokenizer.encode_batch(lines, add_special_tokens=False)
        stream = np.array([token for line in encoded for token in line.ids])
        super().__init__(len(stream) // (length - 2), seed)
        if not self.count:
            raise ValueError(f"{path} has {len(stream)} tokens, too few for a length of {length}")
        words = tokenizer.get_vocab()
        first, last, self.mask = words["[CLS]"], words["[SEP]"], words["[MASK]"]
        body = stream[: self.count * (length - 2)].reshape(self.count, -1)
        self.tokens = np.pad(body, ((0, 0), (1, 1)), constant_values=(first, last))
        self.vocabulary = len(words)

    def network(self, config: Config) -> MaskedModel:
        return MaskedModel(config)

    def batch(self, number: int, size: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.seed, 1, number])
        tokens = self.tokens[self.rows(number, size)]
        length = tokens.shape[1]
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
