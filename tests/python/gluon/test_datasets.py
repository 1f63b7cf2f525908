"""The published data sets, from files made here in their formats."""

import gzip
import hashlib
import io
import struct
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mxnet.gluon.data import vision
from mxnet.gluon.data.vision import datasets


def test_cifar10_is_read_from_its_archive(tmp_path):
    planes = np.random.default_rng(0).integers(256, size=(2, 3, 32, 32), dtype=np.uint8)
    content = b"".join(
        bytes([label]) + image.tobytes() for label, image in zip((7, 3), planes, strict=True)
    )
    member = tarfile.TarInfo("cifar-10-batches-bin/test_batch.bin")
    member.size = len(content)
    with tarfile.open(tmp_path / "cifar-10-binary.tar.gz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    image, label = vision.CIFAR10(tmp_path, train=False)[1]
    assert label == 3
    assert_array_equal(image.asnumpy(), planes[1].transpose(1, 2, 0))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A repository that holds a test set of one image, and the digests of its files."""
    folder = tmp_path / "mirror/gluon/dataset/mnist"
    folder.mkdir(parents=True)
    files = {
        "t10k-images-idx3-ubyte.gz": struct.pack(">4i", 0x803, 1, 28, 28) + bytes([9]) * 784,
        "t10k-labels-idx1-ubyte.gz": struct.pack(">2iB", 0x801, 1, 4),
    }
    for name, content in files.items():
        (folder / name).write_bytes(gzip.compress(content, mtime=0))
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "mirror").as_uri())
    return {f"mnist/{n}": hashlib.sha1((folder / n).read_bytes()).hexdigest() for n in files}


def test_missing_files_are_downloaded(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "_SHA1", mirror)
    image, label = vision.MNIST(tmp_path / "data", train=False)[0]
    assert (image.shape, image.max().asscalar(), label) == ((28, 28, 1), 9, 4)


@pytest.mark.filterwarnings("ignore")
def test_a_download_with_the_wrong_digest_is_not_kept(mirror, tmp_path):
    with pytest.raises(Exception, match=r"(?i)sha-?1|hash|digest"):
        vision.MNIST(tmp_path / "data", train=False)
    assert not list((tmp_path / "data").iterdir())
