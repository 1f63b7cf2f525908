"""Batches of images that are augmented in Python."""

from __future__ import annotations

import os
import random
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core, recordio
from .. import ndarray as nd
from .._typing import DType, FileName
from ..base import MXNetError
from ..io import DataBatch, DataIter
from ..ndarray import NDArray
from .augmenters import CreateAugmenter
from .pixels import imdecode

__all__ = ["ImageIter"]


def _read_list(path_imglist: Any, imglist: Any, dtype: Any) -> dict[Any, tuple[NDArray, str]]:
    if path_imglist:
        entries: list[Any] = [
            (key, labels, os.fsdecode(path))
            for key, labels, path in _core.read_image_list(os.fsencode(path_imglist))
        ]
    else:
        entries = [(str(i), labels, path) for i, (*labels, path) in enumerate(imglist, 1)]
    listed = {}
    for key, labels, path in entries:
        if key in listed:
            raise ValueError(f"{path_imglist} gives the id {key} to more than one image")
        listed[key] = nd.array(np.ravel(labels), dtype=dtype), path
    return listed


class ImageIter(DataIter):
    """Batches of images from a RecordIO file or from a list of files, augmented in Python.

    Args:
        batch_size: The number of images in a batch.
        data_shape: (3, height, width) of each.
        label_width: The number of labels of each.
        path_imgrec: The ``.rec`` file.
        path_imglist: An ``.lst`` file that names the images.
        path_root: The folder at which the paths of a list start.
        path_imgidx: The ``.idx`` file, which records need to be shuffled or split into parts.
        shuffle: Take a new order for each pass.
        part_index, num_parts: Read only this one, from 0, of so many equal parts.
        aug_list: The augmenters to apply.
        imglist: A list with [label, path] for each image.
        data_name, label_name: The names of the two arrays.
        dtype: That of the labels as they are read.
        last_batch_handle: "pad", "discard" or "roll_over", as for ``NDArrayIter``.
        **kwargs: For ``CreateAugmenter``, unless there is an ``aug_list``.
    """

    # The keys of the samples, in the order of this pass. None for records without an index.
    seq: list[Any] | None

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: FileName | None = None,
        path_imglist: FileName | None = None,
        path_root: FileName | None = None,
        path_imgidx: FileName | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: list[Any] | None = None,
        imglist: list[Any] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: DType = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        who, listed = type(self).__name__, path_imglist or imglist is not None
        if not (path_imgrec or listed):
            raise AssertionError(f"{who} needs path_imgrec, path_imglist or imglist")
        if dtype not in ("int32", "int64", "float32", "float64"):
            raise AssertionError(f"{who}: dtype is int32, int64, float32 or float64, not {dtype!r}")
        if last_batch_handle not in ("pad", "discard", "roll_over"):
            raise ValueError(f"{who}: last_batch_handle cannot be {last_batch_handle!r}")
        if not 0 <= part_index < num_parts:
            raise AssertionError(f"{who}: there is no part_index {part_index} of {num_parts}")
        if path_imgrec and not path_imgidx and (shuffle or num_parts > 1):
            raise AssertionError(f"{who}: shuffle and num_parts need path_imgidx")
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width = tuple(data_shape), label_width
        self.path_root, self.shuffle, self.last_batch_handle = path_root, shuffle, last_batch_handle
        self.imglist = _read_list(path_imglist, imglist, dtype) if listed else None
        self._open_records(path_imgrec, path_imgidx)
        if self.seq is not None:
            share = len(self.seq) // num_parts
            self.seq = self.seq[part_index * share : (part_index + 1) * share]
        self.num_image = None if self.seq is None else len(self.seq)
        self.auglist = self._augmenters(aug_list, CreateAugmenter, kwargs)
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        self.provide_label: list[Any] = [(label_name, label_shape)]
        self.hard_reset()

    def _augmenters(self, given: list[Any] | None, create: Any, options: dict[str, Any]) -> Any:
        if given is None:
            return create(self.data_shape, **options)
        if options:
            unused = ", ".join(options)
            warnings.warn(
                f"{type(self).__name__}: beside aug_list, {unused} has no effect", stacklevel=3
            )
        return given

    def _open_records(self, path: Any, index: Any) -> None:
        self.imgrec: Any = None
        self.imgidx = None
        self.seq = None if self.imglist is None else list(self.imglist)
        if path and index:
            self.imgrec = recordio.MXIndexedRecordIO(index, path, "r")
            self.imgidx = list(self.imgrec.keys)
            self.seq = self.seq or list(self.imgidx)
        elif path:
            self.imgrec, self.seq = recordio.MXRecordIO(path, "r"), None

    def _rewind(self) -> None:
        if self.seq is None:
            self.imgrec.reset()
        elif self.shuffle:
            random.shuffle(self.seq)
        self.cur = 0

    def reset(self) -> None:
        self._rewind()
        self._ended = False

    def hard_reset(self) -> None:
        """Begin a new pass, without the samples that would roll over."""
        self._left_over: list[tuple[NDArray, Any]] = []
        self._rewind()
        self._ended = False

    def next_sample(self) -> tuple[Any, bytes]:
        """Return the next label and encoded image, or raise StopIteration."""
        if self.seq is None:
            if (record := self.imgrec.read()) is None:
                raise StopIteration
            header, encoded = recordio.unpack(record)
            self._key = header.id
        else:
            if self.cur >= len(self.seq):
                raise StopIteration
            self._key = self.seq[self.cur]
            self.cur += 1
            if self.imglist is not None and self.imgrec is None:
                label, path = self.imglist[self._key]
                return label, self.read_image(path)
            header, encoded = recordio.unpack(self.imgrec.read_idx(self._key))
        return header.label if self.imglist is None else self.imglist[self._key][0], encoded

    def _prepare(self, label: Any, image: NDArray) -> tuple[NDArray, Any]:
        """Return the augmented image, and the label as it goes into a batch."""
        label = np.ravel(label.asnumpy() if isinstance(label, NDArray) else label)
        if len(label) not in (1, self.label_width):
            raise ValueError(
                f"{type(self).__name__}: an image has {len(label)} labels, "
                f"but label_width is {self.label_width}"
            )
        return self.augmentation_transform(image), np.resize(label, self.provide_label[0][1][1:])

    def _fill(self, samples: list[tuple[NDArray, Any]]) -> bool:
        """Add samples until there is a batch of them, and return whether that worked."""
        while len(samples) < self.batch_size:
            try:
                label, encoded = self.next_sample()
            except StopIteration:
                return False
            image = self.imdecode(encoded)
            try:
                self.check_valid_image(image)
            except RuntimeError as error:
                warnings.warn(f"{type(self).__name__} skips an image: {error}", stacklevel=2)
                continue
            image, label = self._prepare(label, image)
            samples.append((self.postprocess_data(image).astype(np.float32, copy=False), label))
        return True

    def next(self) -> DataBatch:
        if self._ended:
            raise StopIteration
        samples, self._left_over = self._left_over, []
        pad = self.batch_size - len(samples) if samples else 0
        if not self._fill(samples):
            self._ended, pad = True, self.batch_size - len(samples)
            if self.last_batch_handle == "roll_over":
                self._left_over = samples
            if not samples or self.last_batch_handle != "pad":
                raise StopIteration
            self._rewind()
            self._fill(samples)
            samples = (samples * self.batch_size)[: self.batch_size]
        images, labels = zip(*samples, strict=True)
        if shapes := {image.shape for image in images} - {self.data_shape}:
            raise MXNetError(
                f"{type(self).__name__}: augmentation gave an image of shape {shapes.pop()}, "
                f"but data_shape is {self.data_shape}"
            )
        return DataBatch([nd.stack(*images)], [nd.array(labels)], pad)

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        """Raise ValueError unless the shape is (3, height, width).

        Args:
            data_shape: The shape.
        """
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape must be (3, height, width), not {tuple(data_shape)}")

    def check_valid_image(self, data: Any) -> None:
        """Raise RuntimeError for a decoded image that is to be skipped.

        Args:
            data: A list that holds the image.
        """
        if not data[0].size:
            raise RuntimeError("it has no pixels")

    def imdecode(self, s: bytes) -> NDArray:
        """Decode the image that ``next_sample`` last returned.

        Args:
            s: Its bytes.
        """
        try:
            return imdecode(s)
        except MXNetError as error:
            key = getattr(self, "_key", None)
            name = self.imglist[key][1] if self.imglist and key in self.imglist else f"record {key}"
            raise MXNetError(f"{type(self).__name__} cannot read {name}: {error}") from error

    def read_image(self, fname: str) -> bytes:
        """Return the contents of a file in ``path_root``.

        Args:
            fname: Its path from there.
        """
        return Path(self.path_root or "", fname).read_bytes()

    def augmentation_transform(self, data: NDArray) -> NDArray:
        """Apply the augmenters.

        Args:
            data: The image.
        """
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """Move the channels to the front.

        Args:
            datum: The image.
        """
        return nd.transpose(datum, axes=(2, 0, 1))
