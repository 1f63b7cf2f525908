"""What is published arrives whole, from a server on loopback that is busy or damages files."""

import bz2
import gzip
import hashlib
import http.server
import io
import os
import struct
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

import mxnet as mx
from mxnet import _downloads
from mxnet.contrib.text import _published, embedding
from mxnet.gluon.data.vision import datasets
from mxnet.gluon.model_zoo import model_store
from mxnet.gluon.utils import download


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, headers = self.server.answers.pop(0)
        self.send_response(status)
        for header in ({"Content-Length": len(body)} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """It gives its `answers` in turn. The client's pauses are noted in `pauses`, and skipped."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.pauses = f"http://127.0.0.1:{server.server_port}/", []
        monkeypatch.setenv("MXNET_GLUON_REPO", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(_downloads.time, "sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
        assert server.answers == []


def ok(body):
    return 200, body, {}


def sha1(data):
    return hashlib.sha1(data).hexdigest()


def zipped(name, contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, contents)
    return file.getvalue()


def test_each_pause_is_longer_and_the_server_may_ask_for_more(server, tmp_path):
    cut = 200, b"da", {"Content-Length": 4}
    server.answers = [
        (503, b"", {}),
        cut,
        ok(b"dada"),
        (429, b"", {"Retry-After": 30}),
        ok(b"data"),
    ]
    path = download(server.url + "a", tmp_path, sha1_hash=sha1(b"data"))
    assert Path(path).read_bytes() == b"data"
    assert 0.1 < server.pauses[0] < server.pauses[1] < server.pauses[2] < server.pauses[3] == 30


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (403, 1), (500, 3)])
def test_only_what_may_pass_is_tried_again(server, tmp_path, status, tries):
    server.answers = [(status, b"", {})] * tries
    with pytest.raises(OSError, match=str(status)):
        download(server.url + "a", tmp_path, retries=2)
    assert len(server.pauses) == tries - 1 and not os.listdir(tmp_path)


def test_damaged_weights_are_kept_until_whole_ones_arrive(server, tmp_path, monkeypatch):
    monkeypatch.setitem(model_store._model_sha1, "mine", sha1(b"weights"))
    (path := tmp_path / f"mine-{sha1(b'weights')[:8]}.params").write_text("weig")
    server.answers = [(404, b"", {})]
    with pytest.raises(OSError, match=r"differs from the published.*404"):
        model_store.get_model_file("mine", tmp_path)
    assert path.read_text() == "weig"
    whole = zipped(path.name, "weights")
    damaged = whole[:-9], whole.replace(b"weights", b"heights"), zipped(path.name, "others")
    server.answers = list(map(ok, [*damaged, whole]))
    assert model_store.get_model_file("mine", tmp_path) == str(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("weights", [path.name])


def test_own_weights_under_a_published_name_are_set_aside(server, tmp_path, monkeypatch):
    monkeypatch.setitem(model_store._model_sha1, "mine", sha1(b"weights"))
    mx.nd.save(path := tmp_path / f"mine-{sha1(b'weights')[:8]}.params", mx.nd.ones(1))
    server.answers = [ok(zipped(path.name, "weights"))]
    with pytest.warns(UserWarning, match=r"is now .*\.old"):
        model_store.get_model_file("mine", tmp_path)
    assert path.read_text() == "weights"
    assert mx.nd.load(*tmp_path.glob("*.old"))[0].asscalar() == 1


def test_word_vectors_that_lack_their_last_lines_are_fetched_again(server, tmp_path, monkeypatch):
    monkeypatch.setitem(_published.SHA1, "wiki.simple.vec", sha1(b"x 1 2\ny 3 4\n"))
    (tmp_path / "fasttext").mkdir()
    (tmp_path / "fasttext/wiki.simple.vec").write_text("x 1 2\n")
    server.answers = [ok(zipped("wiki.simple.vec", "x 1 2\ny 3 4\n"))]
    vectors = embedding.create("fasttext", embedding_root=tmp_path)
    assert vectors.get_vecs_by_tokens("y").asnumpy().tolist() == [3, 4]


def test_damaged_digits_are_fetched_again(server, tmp_path, monkeypatch):
    images = gzip.compress(struct.pack(">4iB", 0x803, 1, 1, 1, 9))
    monkeypatch.setitem(datasets._SHA1, "mnist/t10k-images-idx3-ubyte.gz", sha1(images))
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(images[:-3])
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2iB", 0x801, 1, 4))
    server.answers = [ok(images)]
    assert datasets.MNIST(tmp_path, train=False)[0][0].asscalar() == 9


def test_a_changed_byte_in_cifar_s_archive_is_not_unpacked(server, tmp_path, monkeypatch):
    member = tarfile.TarInfo("test_batch.bin")
    member.size = len(record := bytes([4]) + b"x" * 3072)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(record))
    whole = gzip.compress(file.getvalue(), compresslevel=0)
    monkeypatch.setitem(datasets._SHA1, "cifar10/cifar-10-binary.tar.gz", sha1(whole))
    (tmp_path / "cifar-10-binary.tar.gz").write_bytes(whole.replace(b"\x04xx", b"\x05xx"))
    server.answers = [ok(whole)]
    assert datasets.CIFAR10(tmp_path, train=False)[0][1] == 4
    (tmp_path / "test_batch.bin").write_bytes(record[:-1])
    assert datasets.CIFAR10(tmp_path, train=False)[0][1] == 4


def test_the_archives_of_test_utils_are_fetched_again(server, tmp_path):
    for name, whole in ("a.zip", zipped("a", "text")), ("b.bz2", bz2.compress(b"text")):
        (tmp_path / name).write_bytes(whole[:-9])
        server.answers = [ok(whole[:-9]), ok(whole)]
        if name == "a.zip":
            mx.test_utils.get_zip_data(tmp_path, server.url, name)
        else:
            mx.test_utils.get_bz2_data(tmp_path, "b", server.url, name)
        assert (tmp_path / name[0]).read_text() == "text"
