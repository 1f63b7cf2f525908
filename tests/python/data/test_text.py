import hashlib
import zipfile
from collections import Counter

import pytest

import mxnet as mx
from mxnet.contrib.text import embedding, utils, vocab


def load(tmp_path, content, **options):
    (tmp_path / "a.vec").write_bytes(content)
    return embedding.CustomEmbedding(tmp_path / "a.vec", **options)


def test_tokens_are_ranked_by_count_and_then_by_spelling():
    counts = utils.count_tokens_from_str("b A\nc c  a d b", to_lower=True)
    words = vocab.Vocabulary(counts, 2, reserved_tokens=["a"])
    assert words.idx_to_token == ["<unk>", "a", "b", "c"]
    assert words.to_indices(["c", "d"]) == [3, 0]


@pytest.mark.parametrize(
    "content", [b"2 2\n\xc3\xa9 1 2 \n# 3 4 \n", b"\xef\xbb\xbf\xc3\xa9 1  2\r\n\r\n# 3 4"]
)
def test_vectors_read_as_people_save_them(tmp_path, content):
    words = load(tmp_path, content, reserved_tokens=["<pad>"], init_unknown_vec=mx.nd.ones)
    vectors = words.get_vecs_by_tokens(["#", "É", "<pad>", "?"], lower_case_backup=True)
    assert vectors.asnumpy().tolist() == [[3, 4], [1, 2], [1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 3\n", "line 2"),
        (b"a\t1\t2\n", "elem_delim"),
        (b"a 1,5\n", "line 1.*1,5"),
        (b"\xe9 1\n", "encoding"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises((AssertionError, ValueError), match=message):
        load(tmp_path, content)


def test_a_published_file_comes_from_the_repository(tmp_path, monkeypatch):
    folder = tmp_path / "gluon/embeddings/fasttext"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "wiki.simple.zip", "w") as archive:
        archive.writestr("wiki.simple.vec", "2 2\nx 1 2\ny 3 4\n")
    monkeypatch.setenv("MXNET_GLUON_REPO", tmp_path.as_uri())
    with pytest.raises(ValueError, match="does not have the digest"):
        embedding.create("fasttext", embedding_root=tmp_path / "home")
    digest = hashlib.sha1(b"2 2\nx 1 2\ny 3 4\n").hexdigest()
    monkeypatch.setitem(embedding.FastText.pretrained_file_name_sha1, "wiki.simple.vec", digest)
    words = vocab.Vocabulary(Counter("y"))
    found = embedding.create("fasttext", embedding_root=tmp_path / "home", vocabulary=words)
    found.update_token_vectors("<unk>", mx.nd.array([8, 9]))
    both = embedding.CompositeEmbedding(words, [found, found])
    assert both.idx_to_vec.asnumpy().tolist() == [[8, 9, 8, 9], [3, 4, 3, 4]]


def test_an_unknown_token_that_is_a_word_gets_the_unknown_vector(tmp_path):
    words = vocab.Vocabulary(Counter("y"), unknown_token="x")
    both = embedding.CompositeEmbedding(words, load(tmp_path, b"x 1 2\ny 3 4\n"))
    assert both.idx_to_vec.asnumpy().tolist() == [[0, 0], [3, 4]]
