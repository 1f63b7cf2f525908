"""MNIST, Fashion-MNIST and CIFAR, from the files in which they are distributed."""

from __future__ import annotations

import gzip
import math
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from .... import ndarray as nd
from ...._downloads import DamagedError, fetch, mending, unpacking
from ...._files import replacing, together
from ...._typing import FileName
from ....base import data_dir
from ....util import in_current_style
from ...utils import _get_repo_file_url
from ..dataset import Transform, _DownloadedDataset
from .photographs import ImageFolderDataset, ImageListDataset, ImageRecordDataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageListDataset",
    "ImageRecordDataset",
]

Bytes = np.ndarray[Any, np.dtype[np.uint8]]

# The digests of the published files. Only downloads are held to them, since other data sets of
# these formats, such as KMNIST, have the same names.
_SHA1 = {
    "mnist/train-images-idx3-ubyte.gz": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
    "mnist/train-labels-idx1-ubyte.gz": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
    "mnist/t10k-images-idx3-ubyte.gz": "c3a25af1f52dad7f726cce8cacb138654b760d48",
    "mnist/t10k-labels-idx1-ubyte.gz": "763e7fa3757d93b0cdec073cef058b2004252c17",
    "fashion-mnist/train-images-idx3-ubyte.gz": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
    "fashion-mnist/train-labels-idx1-ubyte.gz": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
    "fashion-mnist/t10k-images-idx3-ubyte.gz": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
    "fashion-mnist/t10k-labels-idx1-ubyte.gz": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    "cifar10/cifar-10-binary.tar.gz": "fab780a1e191a7eda0f345501ccd62d20f7ed891",
    "cifar100/cifar-100-binary.tar.gz": "a0bb982c76b83111308126cc779a992fa506b90b",
}


def _open_unzipped(path: Path) -> Any:
    with path.open("rb") as file:  # browsers unpack downloads, and may keep the name
        return gzip.open(path) if file.read(2) == b"\x1f\x8b" else path.open("rb")


def _read_idx(path: Path, rank: int) -> Bytes:
    with unpacking(path), _open_unzipped(path) as stream:
        content = stream.read()
    header = 4 + 4 * rank
    if content[:4] != bytes([0, 0, 8, rank]) or len(content) < header:
        kind = "labels" if rank == 1 else "images"
        raise DamagedError(f"{path} is not an IDX file of {kind}: it begins with {content[:16]!r}")
    shape = np.frombuffer(content, ">u4", rank, offset=4).tolist()
    values = np.frombuffer(content, np.uint8, offset=header)
    if values.size != math.prod(shape):
        raise DamagedError(
            f"{path} is cut short or damaged: its header promises {math.prod(shape)} bytes, "
            f"but {values.size} follow"
        )
    return values.reshape(shape)


class _Published(_DownloadedDataset):
    """A data set that is downloaded from ``MXNET_GLUON_REPO`` if its files are missing.

    Args:
        root: The folder of the files, by default under ``$MXNET_HOME/datasets``. Missing ones are
            downloaded from ``$MXNET_GLUON_REPO``.
        train: Take the training set. Otherwise the test set.
        transform: Takes an image and its label, and returns the sample.
    """

    _namespace: str

    def __init__(
        self, root: FileName | None = None, train: bool = True, transform: Transform | None = None
    ) -> None:
        self._train = train
        super().__init__(root or Path(data_dir(), "datasets", self._namespace), transform)

    def _obtain(self, read: Callable[[Path], Any], name: str, *other_names: str) -> Any:
        """Read the first of these files that exists. If it is missing or damaged, get ``name``."""
        paths = [Path(self._root, spelling) for spelling in (name, *other_names)]
        scope: Any = nullcontext()
        if found := next(filter(Path.is_file, paths), None):
            try:
                return read(found)
            except DamagedError as damage:
                if found != paths[0]:  # no download of ours made it
                    raise
                scope = mending(damage)
        url = _get_repo_file_url(f"gluon/dataset/{self._namespace}", name)
        with scope:
            fetch(url, paths[0], _SHA1[f"{self._namespace}/{name}"])
        return read(paths[0])

    def _keep(self, images: Bytes, labels: Bytes) -> None:
        self._data, self._label = (
            in_current_style(nd.array(images, dtype=np.uint8)),
            labels.astype(np.int32),
        )


class MNIST(_Published):
    """Handwritten digits: uint8 images of shape (28, 28, 1), with int32 labels."""

    _namespace = "mnist"

    def _read(self, kind: str, rank: int) -> Bytes:
        stem, ending = f"{'train' if self._train else 't10k'}-{kind}", f"idx{rank}-ubyte"
        names = f"{stem}-{ending}.gz", f"{stem}-{ending}", f"{stem}.{ending}"
        return np.asarray(self._obtain(lambda path: _read_idx(path, rank), *names))

    def _get_data(self) -> None:
        images, labels = self._read("images", 3), self._read("labels", 1)
        if len(images) != len(labels):
            raise ValueError(f"{self._root} has {len(images)} images but {len(labels)} labels")
        self._keep(images[..., None], labels)


class FashionMNIST(MNIST):
    """Ten kinds of clothing, in the format of MNIST."""

    _namespace = "fashion-mnist"


class CIFAR10(_Published):
    """Photographs in ten classes: uint8 images of shape (32, 32, 3), with int32 labels.

    The files are those of the binary version, as the archive or unpacked.
    """

    _namespace = "cifar10"
    _archive, _unpacked = "cifar-10-binary.tar.gz", "cifar-10-batches-bin"
    # A record starts with one byte for each of these numbers of classes.
    _classes: tuple[int, ...] = (10,)
    _label_column = 0

    def _file_names(self) -> list[str]:
        return [f"data_batch_{i}.bin" for i in range(1, 6)] if self._train else ["test_batch.bin"]

    def _unpack(self, path: Path, names: list[str]) -> None:
        import tarfile  # slow to import

        missing, targets = set(names), {name: Path(self._root, name) for name in names}
        with together(*targets.values()), unpacking(path), _open_unzipped(path) as stream:
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                for member in archive:
                    name = Path(member.name).name
                    if name in missing and (content := archive.extractfile(member)):
                        with replacing(targets[name]) as file:
                            file.write(content.read())
                        missing.remove(name)
            stream.read()  # gzip has its checksum at the end, and tarfile stops short of that
        if missing:
            raise ValueError(f"{path} does not hold {', '.join(sorted(missing))}")

    def _read_records(self, path: Path) -> Bytes:
        content, size = np.fromfile(path, np.uint8), self._record_bytes()
        if not content.size or content.size % size:
            raise DamagedError(
                f"{path} is cut short or of another kind: {content.size} bytes are no whole "
                f"number of records of {size}"
            )
        records = content.reshape(-1, size)
        if (records[:, : len(self._classes)] >= self._classes).any():
            raise ValueError(f"{path} has labels that are not those of {type(self).__name__}")
        return records

    def _is_whole(self, path: Path) -> bool:
        """A damaged file counts as missing if the archive is there to give it again."""
        if path.is_file() and Path(self._root, self._archive).is_file():
            size = path.stat().st_size
            return size > 0 and size % self._record_bytes() == 0
        return path.is_file()

    def _record_bytes(self) -> int:
        return len(self._classes) + 3 * 32 * 32

    def _get_data(self) -> None:
        names, folder = self._file_names(), Path(self._root)
        if all(Path(folder, self._unpacked, name).is_file() for name in names):
            folder /= self._unpacked
        elif missing := [name for name in names if not self._is_whole(folder / name)]:
            self._obtain(lambda path: self._unpack(path, missing), self._archive)
        records = np.concatenate([self._read_records(folder / name) for name in names])
        planes = records[:, len(self._classes) :].reshape(-1, 3, 32, 32)
        self._keep(np.moveaxis(planes, 1, -1), records[:, self._label_column])


class CIFAR100(CIFAR10):
    """Photographs in 20 or 100 classes, in the format of CIFAR10.

    Args:
        fine_label: Use the 100 classes.
    """

    _namespace = "cifar100"
    _archive, _unpacked = "cifar-100-binary.tar.gz", "cifar-100-binary"
    _classes = (20, 100)

    def __init__(
        self,
        root: FileName | None = None,
        fine_label: bool = False,
        train: bool = True,
        transform: Transform | None = None,
    ) -> None:
        self._label_column = int(fine_label)
        super().__init__(root, train, transform)

    def _file_names(self) -> list[str]:
        return ["train.bin" if self._train else "test.bin"]
