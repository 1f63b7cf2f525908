import gzip
import multiprocessing
import os
import tarfile
import time

import numpy as np
import pytest

from mxnet.gluon import data, utils
from mxnet.gluon.data.vision import transforms

IMAGES = np.arange(60, dtype=np.uint8).reshape(5, 3, 4)
IDX = bytes([0, 0, 8, 3]) + np.array(IMAGES.shape, ">u4").tobytes() + IMAGES.tobytes()


def mnist(folder, images):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(images)
    (folder / "train-labels-idx1-ubyte").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 5, *range(5)]))
    return data.vision.MNIST(folder)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "thread_pool": True}]
)
@pytest.mark.parametrize("singly", [False, True])
def test_batches_come_in_order_also_after_a_break(tmp_path, options, singly):
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 2)])
    digits = mnist(tmp_path, gzip.compress(IDX, mtime=0)).transform_first(
        prepare.forward if singly else prepare
    )
    loader = data.DataLoader(digits, 2, **options)
    next(iter(loader))
    images, labels = map(np.concatenate, zip(*loader, strict=True))
    np.testing.assert_allclose(images, (IMAGES[:, None] / 255 - 0.5) / 2, atol=1e-6)
    assert labels.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("content", [gzip.compress(IDX, mtime=0)[:-9], IDX[:-1], b"<html>"])
def test_a_bad_file_is_named(tmp_path, content, monkeypatch):
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "empty").as_uri())
    with pytest.raises(ValueError, match=r"train-images.* is (cut short|not an IDX)"):
        mnist(tmp_path, content)


def test_cifar_is_read_from_its_archive(tmp_path):
    (tmp_path / "x").write_bytes(bytes([3, 77] + [1] * 1024 + [2] * 1024 + [3] * 1024))
    with tarfile.open(tmp_path / "cifar-100-binary.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "x", "folder/train.bin")
    image, label = data.vision.CIFAR100(tmp_path, fine_label=True)[0]
    assert (image.asnumpy()[5, 6].tolist(), label) == ([1, 2, 3], 77)


@pytest.mark.parametrize(
    ("fault", "error"), [(os._exit, RuntimeError), (time.sleep, multiprocessing.TimeoutError)]
)
def test_a_dead_or_stuck_worker_is_an_error(fault, error):
    with pytest.raises(error, match="worker"):
        list(
            data.DataLoader(data.SimpleDataset([60]).transform(fault), 1, num_workers=1, timeout=2)
        )


def test_rollover_begins_the_next_pass():
    batches = data.BatchSampler(range(3), 2, "rollover")
    assert [*batches, *batches] == [[0, 1], [2, 0], [1, 2]]


def test_a_download_with_the_wrong_digest_leaves_the_old_file(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    source.write_text("abc")
    target.write_text("old")
    with pytest.raises(OSError, match="SHA-1"):
        utils.download(source.as_uri(), target, sha1_hash="0" * 40)
    assert target.read_text() == "old"
    utils.download(source.as_uri(), target, sha1_hash="a9993e364706816aba3e25717850c26c9cd0d89d")
    assert target.read_text() == "abc"
