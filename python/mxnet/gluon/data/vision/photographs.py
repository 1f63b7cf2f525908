"""Data sets of encoded images."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .... import _core, image, recordio
from .... import ndarray as nd
from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....util import in_current_style
from ..dataset import Dataset, RecordFileDataset, Transform

__all__ = ["ImageFolderDataset", "ImageListDataset", "ImageRecordDataset"]


class ImageRecordDataset(RecordFileDataset):
    """The images of a RecordIO file, as (height, width, channels) of uint8, with their labels.

    Args:
        flag: 1 for RGB, or 0 for grey.
        transform: Takes an image and its label, and returns the sample.
    """

    def __init__(
        self, filename: FileName, flag: int = 1, transform: Transform | None = None
    ) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: Any) -> Any:
        header, encoded = recordio.unpack(super().__getitem__(idx))
        sample = image.imdecode(encoded, self._flag), header.label
        return sample if self._transform is None else self._transform(*sample)


@shares_arguments(ImageRecordDataset)
class ImageFolderDataset(Dataset):
    """The JPEG and PNG images in some folders, each of which is a class.

    ``synsets`` lists the classes in the order of their labels, and ``items`` the (path, label) of
    each image.

    Args:
        root: The folder that holds those folders.
    """

    def __init__(self, root: FileName, flag: int = 1, transform: Transform | None = None) -> None:
        self._root, self._flag, self._transform = str(Path(root).expanduser()), flag, transform
        self._exts = [".jpg", ".jpeg", ".png"]
        self._list_images(self._root)

    def _list_images(self, root: str) -> None:
        entries = sorted(Path(root).iterdir())
        folders = [entry for entry in entries if entry.is_dir()]
        skipped = [entry for entry in entries if not entry.is_dir()]
        self.synsets = [folder.name for folder in folders]
        self.items = []
        for label, folder in enumerate(folders):
            for path in sorted(folder.iterdir()):
                # macOS leaves a "._" file of attributes beside each image that it copies.
                if path.suffix.lower() in self._exts and not path.name.startswith("._"):
                    self.items.append((str(path), label))
                else:
                    skipped.append(path)
        if skipped:
            warnings.warn(
                f"ImageFolderDataset skips {len(skipped)} files, such as {skipped[0]}: it reads "
                f"only {', '.join(self._exts)} files in a folder for each class",
                stacklevel=3,
            )

    def __getitem__(self, idx: Any) -> Any:
        path, label = self.items[idx]
        sample = image.imread(path, self._flag), label
        return sample if self._transform is None else self._transform(*sample)

    def __len__(self) -> int:
        return len(self.items)


@shares_arguments(ImageRecordDataset)
class ImageListDataset(Dataset):
    """The images that a list names, with their labels.

    Args:
        root: The folder at which relative paths start.
        imglist: An ``.lst`` file there, or a list of [label, path].
    """

    def __init__(self, root: FileName = ".", imglist: Any = None, flag: int = 1) -> None:
        self._root, self._flag = Path(root).expanduser(), flag
        if isinstance(imglist, str | os.PathLike):
            rows = _core.read_image_list(os.fsencode(self._root / imglist))
            self.items = [(os.fsdecode(path), labels) for _, labels, path in rows]
        else:
            self.items = [(path, np.ravel(labels).tolist()) for *labels, path in imglist]

    def __getitem__(self, idx: Any) -> Any:
        path, labels = self.items[idx]
        return in_current_style((image.imread(self._root / path, self._flag), nd.array(labels)))

    def __len__(self) -> int:
        return len(self.items)
