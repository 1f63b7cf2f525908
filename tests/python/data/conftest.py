import io

import numpy as np
import pytest
from PIL import Image

import mxnet as mx


@pytest.fixture(scope="session")
def photo():
    """Makes a smooth RGB image."""

    def make(width, height, seed=0):
        coarse = np.random.default_rng(seed).integers(256, size=(5, 6, 3), dtype=np.uint8)
        return np.asarray(Image.fromarray(coarse).resize((width, height)))

    return make


@pytest.fixture(scope="session")
def encode():
    def encoded(pixels, kind="png", mode=None, **options):
        file, image = io.BytesIO(), Image.fromarray(np.asarray(pixels, np.uint8))
        image.convert(mode or image.mode).save(file, kind, **options)
        return file.getvalue()

    return encoded


@pytest.fixture
def records(tmp_path):
    """Writes encoded images, by default with their numbers as labels, and returns the .rec."""

    def write(images, labels=None, name="images"):
        path = tmp_path / f"{name}.rec"
        file = mx.recordio.MXIndexedRecordIO(path.with_suffix(".idx"), path, "w")
        for i, image in enumerate(images):
            file.write_idx(i, mx.recordio.pack((0, labels[i] if labels else i, i, 0), image))
        file.close()
        return path

    return write
