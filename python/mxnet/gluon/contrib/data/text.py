"""The WikiText corpora for language models (Merity et al., 2016; CC BY-SA)."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .... import ndarray as nd
from ...._downloads import fetch_member
from ...._typing import FileName
from ....base import data_dir
from ...data.dataset import _DownloadedDataset
from ...utils import _get_repo_file_url

__all__ = ["WikiText2", "WikiText103"]

EOS_TOKEN = "<eos>"
_FILES = {
    "train": "wiki.train.tokens",
    "validation": "wiki.valid.tokens",
    "test": "wiki.test.tokens",
}


class _WikiText(_DownloadedDataset):
    """Each sample is ``seq_len`` token numbers, labelled with the tokens that follow them.

    Args:
        root: The folder of the files, by default under ``$MXNET_HOME/datasets``. Missing ones are
            downloaded.
        segment: "train", "validation" or "test".
        vocab: A ``contrib.text.vocab.Vocabulary``. By default one is made from the text.
        seq_len: The number of tokens in a sample.
    """

    _namespace: ClassVar[str]
    _archive_sha1: ClassVar[str]

    def __init__(
        self,
        root: FileName | None = None,
        segment: str = "train",
        vocab: Any = None,
        seq_len: int = 35,
    ) -> None:
        if segment not in _FILES:
            raise ValueError(f"segment must be one of {list(_FILES)}, not {segment!r}")
        self._segment, self._vocab, self._seq_len = segment, vocab, seq_len
        super().__init__(root or Path(data_dir(), "datasets", self._namespace), None)

    @property
    def vocabulary(self) -> Any:
        """The table between tokens and their numbers."""
        return self._vocab

    @property
    def frequencies(self) -> Counter[str]:
        """How often each word occurs."""
        return self._counter

    def _get_data(self) -> None:
        path = Path(self._root, _FILES[self._segment])
        if not path.is_file():
            archive = f"gluon/dataset/{self._namespace}", f"{self._namespace}-v1.zip"
            fetch_member(_get_repo_file_url(*archive), path, self._archive_sha1)
        lines = [line.split() for line in path.read_text("utf-8-sig").splitlines()]
        self._counter = Counter(word for line in lines for word in line)
        if self._vocab is None:
            from ....contrib.text.vocab import Vocabulary

            self._vocab = Vocabulary(self._counter, reserved_tokens=[EOS_TOKEN])
        tokens = [token for line in lines if line for token in (*line, EOS_TOKEN)]
        numbers = np.array(self._vocab.to_indices(tokens), np.int32)
        used = (len(numbers) - 1) // self._seq_len * self._seq_len
        self._data, self._label = (
            nd.array(numbers[start : start + used].reshape(-1, self._seq_len), dtype=np.int32)
            for start in (0, 1)
        )


class WikiText2(_WikiText):
    """Two million words of Wikipedia, as samples of ``seq_len`` tokens and their successors."""

    _namespace, _archive_sha1 = "wikitext-2", "3c914d17d80b1459be871a5039ac23e752a53cbe"


class WikiText103(_WikiText):
    """Like WikiText2, with 103 million words."""

    _namespace, _archive_sha1 = "wikitext-103", "0aec09a7537b58d4bb65362fee27650eeaba625a"
