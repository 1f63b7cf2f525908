"""Vectors for tokens, from files in the text format of GloVe and fastText."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ... import ndarray as nd
from ..._downloads import fetch, fetch_member, mending
from ..._typing import FileName
from ...base import data_dir
from ...gluon.utils import _get_repo_file_url, check_sha1
from ...ndarray import NDArray
from . import _published
from .vocab import UNKNOWN_IDX, Vocabulary

Initializer = Callable[..., NDArray]

_REGISTRY: dict[str, Any] = {}


def register(embedding_cls: Any) -> Any:
    """Make a subclass of ``_TokenEmbedding`` known to ``create``, by its name in lower case.

    Args:
        embedding_cls: The subclass.
    """
    if not issubclass(embedding_cls, _TokenEmbedding):
        raise AssertionError(f"register: {embedding_cls} is not a token embedding")
    _REGISTRY[embedding_cls.__name__.lower()] = embedding_cls
    return embedding_cls


def create(embedding_name: str, **kwargs: Any) -> Any:
    """Return a registered embedding.

    Args:
        embedding_name: Such as "glove" or "fasttext".
        **kwargs: For its class.
    """
    if embedding_name.lower() not in _REGISTRY:
        raise AssertionError(f"create: there is no {embedding_name!r}, only {', '.join(_REGISTRY)}")
    return _REGISTRY[embedding_name.lower()](**kwargs)


def get_pretrained_file_names(embedding_name: str | None = None) -> Any:
    """Return the names of an embedding's published files, or a dict of them for every embedding.

    Args:
        embedding_name: Such as "glove", or None for all.
    """
    names = {name: list(kind.pretrained_file_name_sha1) for name, kind in _REGISTRY.items()}
    if embedding_name is not None and embedding_name not in names:
        raise KeyError(f"there is no embedding {embedding_name!r}, only {', '.join(names)}")
    return names if embedding_name is None else names[embedding_name]


def _read_vectors(path: Path, delimiter: str, encoding: str) -> Iterator[tuple[str, Any]]:
    width = None
    with path.open(encoding=encoding) as lines:
        for number, line in enumerate(lines, 1):
            line = line.removeprefix("\ufeff" if number == 1 else "").rstrip().rstrip(delimiter)
            # fastText begins with the numbers of tokens and of dimensions.
            if not line or (number == 1 and re.fullmatch(r"\d+\s+\d+", line)):
                continue
            token, *fields = line.split(delimiter)
            values = [field for field in fields if field]
            width = width or len(values)
            if not values or len(values) != width:
                raise AssertionError(
                    f"{path}, line {number}: expected a token and {width or 'some'} numbers, "
                    f"separated by elem_delim {delimiter!r}, but found {len(values)}"
                )
            try:
                yield token, np.array(values, np.float32)
            except ValueError as error:
                raise ValueError(f"{path}, line {number}: {error}") from error


class _TokenEmbedding(Vocabulary):
    """A Vocabulary with a vector for each token.

    Args:
        init_unknown_vec: Makes the unknown token's vector from a shape, if the file has none.
        vocabulary: A Vocabulary whose tokens to keep, in place of the file's.
    """

    # A digest of None stands for the one in published.sha1, if any.
    pretrained_file_name_sha1: ClassVar[dict[str, str | None]] = {}
    pretrained_archive_name_sha1: ClassVar[dict[str, str]] = {}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._idx_to_vec: Any = None

    @classmethod
    def _check_pretrained_file_names(cls, pretrained_file_name: str) -> None:
        if pretrained_file_name not in cls.pretrained_file_name_sha1:
            raise KeyError(
                f"{cls.__name__} has no pretrained_file_name {pretrained_file_name!r}. "
                "get_pretrained_file_names lists those that it has."
            )

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        return pretrained_file_name

    @classmethod
    def _get_pretrained_file_url(cls, pretrained_file_name: str) -> str:
        name = cls._get_download_file_name(pretrained_file_name)
        return _get_repo_file_url(f"gluon/embeddings/{cls.__name__.lower()}", name)

    @classmethod
    def _get_pretrained_file(cls, embedding_root: Any, pretrained_file_name: str) -> str:
        """Return the file's path under the root. One that is missing or damaged is downloaded."""
        root = Path(embedding_root or Path(data_dir(), "embeddings")).expanduser()
        path = root / cls.__name__.lower() / pretrained_file_name
        digest = cls.pretrained_file_name_sha1[pretrained_file_name]
        digest = digest or _published.SHA1.get(pretrained_file_name)
        if path.is_file() and (digest is None or check_sha1(path, digest)):
            return str(path)
        url = cls._get_pretrained_file_url(pretrained_file_name)
        archive = cls._get_download_file_name(pretrained_file_name)
        damage = f"{path} differs from the published file of that name"
        with mending(damage) if path.is_file() else nullcontext():
            if archive == pretrained_file_name:
                fetch(url, path, digest)
            else:
                fetch_member(url, path, cls.pretrained_archive_name_sha1.get(archive), digest)
        return str(path)

    def _load_embedding(
        self,
        pretrained_file_path: Any,
        elem_delim: str,
        init_unknown_vec: Initializer,
        encoding: str = "utf8",
    ) -> None:
        path = Path(pretrained_file_path).expanduser()
        if not path.is_file():
            raise ValueError(f"pretrained_file_path {path} is not a file")
        vectors: dict[Any, Any] = {}
        try:
            for token, vector in _read_vectors(path, elem_delim, encoding):
                if vectors.setdefault(token, vector) is not vector:
                    warnings.warn(
                        f"{path} repeats {token!r}, whose first vector is kept", stacklevel=3
                    )
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{path} is not {encoding} text. Pass its encoding: {error}"
            ) from error
        if not vectors:
            raise ValueError(f"{path} holds no vectors")
        unknown = vectors.get(self.unknown_token)
        if unknown is None:
            unknown = init_unknown_vec(shape=len(vector)).asnumpy()
        self._set_tokens(dict.fromkeys([*self.idx_to_token, *vectors]))
        self._idx_to_vec = nd.array([vectors.get(token, unknown) for token in self.idx_to_token])

    def _take_from(self, vocabulary: Vocabulary, embeddings: Sequence[_TokenEmbedding]) -> None:
        if not isinstance(vocabulary, Vocabulary):
            raise AssertionError(f"vocabulary is a {type(vocabulary).__name__}, not a Vocabulary")
        parts = [part.get_vecs_by_tokens(vocabulary.idx_to_token) for part in embeddings]
        self._idx_to_vec = nd.concat(*parts, dim=1)
        # Even if the embeddings know the vocabulary's unknown token as a word.
        self._idx_to_vec[0] = nd.concat(*(part.idx_to_vec[0] for part in embeddings), dim=0)
        self._set_tokens(vocabulary.idx_to_token)
        self._unknown_token = vocabulary.unknown_token
        self._reserved_tokens = vocabulary.reserved_tokens and list(vocabulary.reserved_tokens)

    def _build_embedding_for_vocabulary(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is not None:
            self._take_from(vocabulary, [self])

    @property
    def vec_len(self) -> int:
        """The length of a vector."""
        return int(self._idx_to_vec.shape[1])

    @property
    def idx_to_vec(self) -> Any:
        """The vectors, as the rows of an NDArray."""
        return self._idx_to_vec

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> NDArray:
        """Return a token's vector, or a row for each of a list.

        Args:
            tokens: The token or the list.
            lower_case_backup: Look for an unknown token in lower case too.
        """
        if not isinstance(tokens, list):
            return self.get_vecs_by_tokens([tokens], lower_case_backup)[0]
        if lower_case_backup:
            tokens = [token if token in self.token_to_idx else token.lower() for token in tokens]
        return nd.take(self._idx_to_vec, nd.array(self.to_indices(tokens), dtype=np.int64))

    def update_token_vectors(self, tokens: Any, new_vectors: NDArray) -> None:
        """Replace the vector of a token, or those of a list.

        Args:
            tokens: The token or the list.
            new_vectors: A vector, or a row for each.
        """
        tokens = tokens if isinstance(tokens, list) else [tokens]
        shape = len(tokens), self.vec_len
        allowed = (shape, shape[1:]) if len(tokens) == 1 else (shape,)
        if not isinstance(new_vectors, NDArray) or new_vectors.shape not in allowed:
            raise AssertionError(f"update_token_vectors: new_vectors must be an NDArray of {shape}")
        if missing := [token for token in tokens if token not in self.token_to_idx]:
            raise ValueError(
                f"update_token_vectors: {missing[0]!r} is unknown. To change the vector of all "
                f"unknown tokens, pass {self.idx_to_token[UNKNOWN_IDX]!r}."
            )
        rows = nd.array(self.to_indices(tokens), dtype=np.int64)
        self._idx_to_vec[rows] = new_vectors.reshape(shape)


class _Published(_TokenEmbedding):
    """Vectors that can be downloaded.

    Args:
        pretrained_file_name: One of ``get_pretrained_file_names``.
        embedding_root: The folder of the files, by default ``$MXNET_HOME/embeddings``. Missing ones
            are downloaded from ``$MXNET_GLUON_REPO``.
    """

    def _load_published(
        self, name: str, root: Any, init_unknown_vec: Initializer, vocabulary: Vocabulary | None
    ) -> None:
        self._check_pretrained_file_names(name)
        self._load_embedding(self._get_pretrained_file(root, name), " ", init_unknown_vec)
        self._build_embedding_for_vocabulary(vocabulary)


@register
class GloVe(_Published):
    """Stanford's GloVe word vectors."""

    pretrained_file_name_sha1 = dict.fromkeys(_published.GLOVE)
    pretrained_archive_name_sha1: ClassVar[dict[str, str]] = {
        "glove.42B.300d.zip": "f8e722b39578f776927465b71b231bae2ae8776a",
        "glove.6B.zip": "b64e54f1877d2f735bdd000c1d7d771e25c7dfdc",
        "glove.840B.300d.zip": "8084fbacc2dee3b1fd1ca4cc534cbfff3519ed0d",
        "glove.twitter.27B.zip": "dce69c404025a8312c323197347695e81fd529fc",
    }

    def __init__(
        self,
        pretrained_file_name: str = "glove.840B.300d.txt",
        embedding_root: FileName | None = None,
        init_unknown_vec: Initializer = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_published(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary)

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        archives = cls.pretrained_archive_name_sha1
        return next(
            name for name in archives if pretrained_file_name.startswith(name[: -len("zip")])
        )


@register
class FastText(_Published):
    """Facebook's fastText word vectors."""

    pretrained_file_name_sha1 = dict.fromkeys(_published.FASTTEXT)

    def __init__(
        self,
        pretrained_file_name: str = "wiki.simple.vec",
        embedding_root: FileName | None = None,
        init_unknown_vec: Initializer = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_published(pretrained_file_name, embedding_root, init_unknown_vec, vocabulary)

    @classmethod
    def _get_download_file_name(cls, pretrained_file_name: str) -> str:
        return str(Path(pretrained_file_name).with_suffix(".zip"))


class CustomEmbedding(_TokenEmbedding):
    """The vectors of a text file in which each line is a token and its numbers.

    Args:
        pretrained_file_path: The file.
        elem_delim: What separates the parts of a line.
        encoding: That of the file.
    """

    def __init__(
        self,
        pretrained_file_path: FileName,
        elem_delim: str = " ",
        encoding: str = "utf8",
        init_unknown_vec: Initializer = nd.zeros,
        vocabulary: Vocabulary | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._load_embedding(pretrained_file_path, elem_delim, init_unknown_vec, encoding)
        self._build_embedding_for_vocabulary(vocabulary)


class CompositeEmbedding(_TokenEmbedding):
    """For each token of a Vocabulary, its vectors in one or more embeddings, end to end.

    Args:
        vocabulary: The Vocabulary.
        token_embeddings: An embedding, or a list of them.
    """

    def __init__(self, vocabulary: Vocabulary, token_embeddings: Any) -> None:
        super().__init__()
        parts = token_embeddings if isinstance(token_embeddings, list) else [token_embeddings]
        if not all(isinstance(part, _TokenEmbedding) for part in parts):
            raise AssertionError("CompositeEmbedding: token_embeddings must be token embeddings")
        self._take_from(vocabulary, parts)
