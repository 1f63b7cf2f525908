"""Data for tests, which is downloaded if it is not there.

Args:
    url: The address.
    fname, data_origin_name: The name to save the download under.
    dirname, data_dir: The folder.
    data_name: The name of the unpacked file.
    overwrite: Fetch even if the file is there already.
    retries: How often to try.
    batch_size: The number of images in a batch.
    input_shape: That of one image.
    num_parts, part_index: Read only this one, from 0, of so many equal parts.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, recordio
from .._docstrings import explain_functions
from .._downloads import DamagedError, fetch_archive, mending, unpacking
from .._files import replacing
from .._unsupported import refusal
from ..gluon import utils
from ..gluon.data.vision import CIFAR10, MNIST

__all__ = [
    "DummyIter",
    "download",
    "download_model",
    "get_bz2_data",
    "get_cifar10",
    "get_mnist",
    "get_mnist_iterator",
    "get_mnist_pkl",
    "get_mnist_ubyte",
    "get_zip_data",
]


def download(
    url: str,
    fname: str | None = None,
    dirname: str | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Save a URL in ``dirname``, by default under its own name, and return the path."""
    path = Path(dirname or "", fname or url.rsplit("/", 1)[-1])
    return utils.download(url, str(path), overwrite, retries=retries)


download_model = refusal("test_utils.download_model", "Use gluon.model_zoo, or download its files.")


def get_mnist() -> dict[str, Any]:
    """Return NumPy arrays as "train_data", "train_label", "test_data" and "test_label".

    Images are (1, 28, 28), from 0 to 1. The files are kept in the current folder.
    """
    arrays = {}
    for part in ("train", "test"):
        digits = MNIST(".", train=part == "train")
        arrays[f"{part}_data"] = np.moveaxis(digits._data.asnumpy(), 3, 1) / np.float32(255)
        arrays[f"{part}_label"] = digits._label.astype(np.int8)
    return arrays


def get_mnist_pkl() -> None:
    """Put mnist.pkl.gz in ./data: flat images and labels for training, validation and testing."""
    import gzip
    import pickle

    if (path := Path("data", "mnist.pkl.gz")).is_file():
        return
    train, test = (
        (digits._data.asnumpy().reshape(-1, 784) / np.float32(256), digits._label.astype(np.int64))
        for digits in (MNIST("data", train=True), MNIST("data", train=False))
    )
    cut = len(train[1]) * 5 // 6
    parts = tuple(x[:cut] for x in train), tuple(x[cut:] for x in train), test
    with replacing(path) as file:
        file.write(gzip.compress(pickle.dumps(parts, 2)))


def get_cifar10() -> None:
    """Put train.rec and test.rec, with their .lst files, in ./data/cifar. It needs OpenCV."""
    for part in ("train", "test"):
        records, listing = (Path("data", "cifar", f"{part}.{end}") for end in ("rec", "lst"))
        if records.is_file() and listing.is_file():
            continue
        images = CIFAR10("data/cifar", train=part == "train")
        writer, lines = recordio.MXRecordIO(records, "w"), []
        for i, (pixels, label) in enumerate(
            zip(images._data.asnumpy(), images._label, strict=True)
        ):
            header = recordio.IRHeader(0, float(label), i, 0)
            writer.write(recordio.pack_img(header, pixels[..., ::-1], 3, ".png"))
            lines.append(f"{i}\t{label}\t{part}/{i}.png\n")
        writer.close()
        with replacing(listing) as file:  # last, so that it shows the records to be whole
            file.write("".join(lines).encode())


def get_mnist_ubyte() -> None:
    """Put the four files that MNISTIter reads in ./data."""
    for part in ("train", "t10k"):
        paths = Path("data", f"{part}-images-idx3-ubyte"), Path("data", f"{part}-labels-idx1-ubyte")
        if all(map(Path.is_file, paths)):
            continue
        digits = MNIST("data", train=part == "train")
        for path, values in zip(
            paths, (digits._data.asnumpy()[..., 0], digits._label), strict=True
        ):
            header = np.array([0x800 + values.ndim, *values.shape], ">u4")
            with replacing(path) as file:
                file.write(header.tobytes() + values.astype(np.uint8).tobytes())


def get_mnist_iterator(
    batch_size: int, input_shape: tuple[int, ...], num_parts: int = 1, part_index: int = 0
) -> tuple[Any, ...]:
    """Return iterators over MNIST's training and test images: CHW if asked for, else vectors."""
    get_mnist_ubyte()
    return tuple(
        io.MNISTIter(
            image=f"data/{part}-images-idx3-ubyte",
            label=f"data/{part}-labels-idx1-ubyte",
            batch_size=batch_size,
            flat=len(input_shape) != 3,
            num_parts=num_parts,
            part_index=part_index,
        )
        for part in ("train", "t10k")
    )


def _fetch_and_keep(url: str, path: Path, unpack: Callable[[Any], None]) -> None:
    """The archive is saved last, so that it is there only once it has been unpacked."""
    import shutil

    def unpack_and_keep(archive: Any) -> None:
        unpack(archive)
        archive.seek(0)
        with replacing(path) as file:
            shutil.copyfileobj(archive, file)

    fetch_archive(url, path, None, unpack_and_keep)


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Download a zip archive to ``data_dir`` and unpack it, unless it is there already."""
    import zipfile  # slow to import

    def unpack(file: Any) -> None:
        with zipfile.ZipFile(file) as archive:
            if damaged := archive.testzip():
                raise DamagedError(f"{damaged} is damaged")
            archive.extractall(data_dir)  # it keeps every member inside

    if not zipfile.is_zipfile(path := Path(data_dir, data_origin_name)):
        _fetch_and_keep(url, path, unpack)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Download a bzip2 file and unpack it as ``data_name``, unless that is in ``data_dir``."""
    import bz2
    import shutil

    def unpack(file: Any) -> None:
        with bz2.open(file) as source, replacing(path) as target:
            shutil.copyfileobj(source, target)

    path, archive = Path(data_dir, data_name), Path(data_dir, data_origin_name)
    if path.exists():
        return
    if not archive.exists():
        return _fetch_and_keep(url, archive, unpack)
    try:
        with unpacking(archive):
            unpack(archive)
    except DamagedError as damage:
        with mending(damage):
            _fetch_and_keep(url, archive, unpack)


class DummyIter(io.DataIter):
    """Repeats the first batch of another iterator without end.

    Args:
        real_iter: The other iterator.
    """

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.real_iter, self.the_batch = real_iter, next(real_iter)
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label

    def next(self) -> Any:
        return self.the_batch


explain_functions(globals())
