"""Batches of images with boxes, for detection."""

from __future__ import annotations

import logging
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._typing import FileName
from ..ndarray import NDArray
from ..recordio import _opencv
from . import box_augmenters
from .augmenters import _DEVIATION, _MEAN, _statistic
from .box_augmenters import *  # noqa: F403
from .iterator import ImageIter

__all__ = ["ImageDetIter", *box_augmenters.__all__]


class ImageDetIter(ImageIter):
    """Like ImageIter, for labels with boxes.

    A stored label is the length of its header, the length of an object, the rest of the header, and
    the objects. A batch has a row for each object, and rows of -1 up to ``label_shape``.

    Args:
        **kwargs: For ``CreateDetAugmenter``, unless there is an ``aug_list``.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        sources = path_imgrec, path_imglist, path_root, path_imgidx
        super().__init__(
            *(batch_size, data_shape, 1, *sources, shuffle, part_index, num_parts, [], imglist),
            data_name=data_name,
            label_name=label_name,
            last_batch_handle=last_batch_handle,
        )
        self.auglist = self._augmenters(aug_list, box_augmenters.CreateDetAugmenter, kwargs)
        self.label_shape = self._estimate_label_shape()
        self.reshape(label_shape=self.label_shape)

    def _remaining(self) -> Iterator[tuple[Any, bytes]]:
        return iter(self.next_sample, None)

    def _estimate_label_shape(self) -> tuple[int, int]:
        shapes = {self._parse_label(label).shape for label, _ in self._remaining()}
        self.reset()
        widths = {width for _, width in shapes}
        if len(widths) != 1:
            raise RuntimeError(
                f"ImageDetIter needs objects of one length, but has {widths or None}"
            )
        return max(shapes)

    def _parse_label(self, label: Any) -> Any:
        """Return a row for each object whose box is not empty."""
        values = np.ravel(label.asnumpy() if isinstance(label, NDArray) else label)
        header, width = map(int, values[:2]) if len(values) >= 7 else (0, 0)
        if header < 2 or width < 5 or (len(values) - header) % width:
            raise RuntimeError(
                f"a label of {len(values)} values is not a header (its own length, an object's "
                "length, ...) followed by objects (class, left, top, right, bottom, ...)"
            )
        objects = values[header:].reshape(-1, width)
        objects = objects[(objects[:, 3:5] > objects[:, 1:3]).all(axis=1)]
        if not len(objects):
            raise RuntimeError("a label has no box with left < right and top < bottom")
        return objects

    def _prepare(self, label: Any, image: NDArray) -> tuple[NDArray, Any]:
        image, objects = self.augmentation_transform(image, self._parse_label(label))
        rows = np.full(self.label_shape, -1.0)
        rows[: len(objects)] = objects
        return image, rows

    def augmentation_transform(self, data: NDArray, label: Any) -> tuple[NDArray, Any]:  # type: ignore[override]
        """Apply the augmenters.

        Args:
            data: The image.
            label: Its objects, one in each row.
        """
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        """Raise ValueError unless every label fits in this shape.

        Args:
            label_shape: (objects, numbers in each).
        """
        rows, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < rows or label_shape[1] != width:
            raise ValueError(f"label_shape must be ({rows} or more, {width}), not {label_shape}")

    def reshape(self, data_shape: Sequence[int] | None = None, label_shape: Any = None) -> None:
        """Change the shapes of a sample.

        Args:
            data_shape: That of an image, which the augmenters must then give.
            label_shape: (objects, numbers in each).
        """
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.data_shape = tuple(data_shape)
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = tuple(label_shape)
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: ImageDetIter, verbose: bool = False) -> ImageDetIter:
        """Give this iterator and another the larger of their label shapes, and return the other.

        Args:
            it: The other iterator.
            verbose: Log the new shape.
        """
        if not isinstance(it, ImageDetIter) or it.label_shape[1] != self.label_shape[1]:
            raise AssertionError("sync_label_shape needs an ImageDetIter with objects as long")
        shape = max(self.label_shape, it.label_shape)
        for iterator in (self, it):
            iterator.reshape(label_shape=shape)
        if verbose:
            logging.info("Labels now have shape %s.", shape)
        return it

    def draw_next(
        self,
        color: Sequence[int] | None = None,
        thickness: int = 2,
        mean: NDArray | np.ndarray[Any, Any] | bool | None = None,
        std: NDArray | np.ndarray[Any, Any] | bool | None = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: dict[int, str] | None = None,
    ) -> Iterator[Any]:
        """Yield each augmented image as BGR uint8, with its boxes drawn by OpenCV.

        Args:
            color: That of the boxes. By default each gets a random one.
            thickness: That of their lines, in pixels.
            mean, std: Those of a normalization to undo.
            clip: Limit the pixels to between 0 and 255.
            waitKey: Show each image in a window, for so many milliseconds.
            window_name: The title of that window.
            id2labels: The text to write for each class.
        """
        cv2 = _opencv("draw_next")
        mean, std = _statistic("mean", mean, _MEAN), _statistic("std", std, _DEVIATION)
        for label, encoded in self._remaining():
            image, objects = self.augmentation_transform(
                self.imdecode(encoded), self._parse_label(label)
            )
            pixels = image.asnumpy() * (1 if std is None else std) + (0 if mean is None else mean)
            canvas = (pixels.clip(0, 255) if clip else pixels)[..., ::-1].astype(
                np.uint8, order="C"
            )
            for kind, *box in objects[:, :5]:
                corners = (np.reshape(box, (2, 2)) * canvas.shape[1::-1]).astype(int).tolist()
                ink = color or [random.randrange(256) for _ in range(3)]
                cv2.rectangle(canvas, *corners, ink, thickness)
                if id2labels and int(kind) in id2labels:
                    place = corners[0][0] + 5, corners[0][1] + 15
                    cv2.putText(canvas, id2labels[int(kind)], place, cv2.FONT_HERSHEY_PLAIN, 1, ink)
            if waitKey is not None:
                cv2.imshow(window_name, canvas)
                cv2.waitKey(waitKey)
            yield canvas
