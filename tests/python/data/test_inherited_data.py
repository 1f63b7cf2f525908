"""Photographs and label lists as users have them."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import mxnet as mx


def batches(path, shape=(3, 8, 8), **options):
    return mx.io.ImageRecordIter(path_imgrec=path, data_shape=shape, batch_size=1, **options)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_record_iterators_turn_a_photograph_upright(orientation, photo, encode, records):
    exif = Image.Exif()
    exif[274] = orientation
    jpeg = encode(photo(40, 24), "jpeg", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg))), float)
    top, left = (upright.shape[0] - 16) // 2, (upright.shape[1] - 21) // 2
    image = batches(records([jpeg]), (3, 16, 21)).next().data[0].asnumpy()[0].transpose(1, 2, 0)
    assert np.abs(image - upright[top : top + 16, left : left + 21]).max() <= 2
    assert mx.image.imdecode(jpeg).shape == (24, 40, 3)  # as in 1.9.1
    without_jfif = jpeg[:2] + jpeg[4 + int.from_bytes(jpeg[4:6], "big") :]
    assert np.abs(mx.image.imdecode(without_jfif).asnumpy() - upright).max() <= 2


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("bmp", mode, {}) for mode in ("RGB", "L", "P", "1")),
        *(("tiff", mode, {"compression": "tiff_lzw"}) for mode in ("RGB", "L", "P")),
        ("webp", "RGB", {"lossless": True}),
    ],
)
def test_other_formats_are_known_by_their_content(kind, mode, options, photo, encode, records):
    encoded = encode(photo(9, 7), kind, mode, **options)
    image = Image.open(io.BytesIO(encoded))
    assert_array_equal(mx.image.imdecode(encoded).asnumpy(), image.convert("RGB"))
    grey = mx.image.imdecode(encoded, flag=0).asnumpy()[..., 0].astype(int)
    assert np.abs(grey - image.convert("L")).max() <= 1
    batch = batches(records([encoded]), (3, 7, 9)).next().data[0].asnumpy()
    assert_array_equal(batch[0].transpose(1, 2, 0), image.convert("RGB"))
    with pytest.raises(mx.MXNetError, match=r"damaged|cut short"):
        mx.image.imdecode(encoded[: len(encoded) * 3 // 4])


@pytest.mark.parametrize(
    "line",
    ["0\t3 5\ta b.png", "0 3 5 a.png", "0\t3\t5\t9\ta.png", "0\t3\t5", "0\t3\t5\ta.png\tcat"],
)
def test_labels_beside_records(line, photo, encode, records, tmp_path):
    (listing := tmp_path / "a.lst").write_text(line)
    batch = batches(records([encode(photo(8, 8))]), path_imglist=listing, label_width=2).next()
    assert_array_equal(batch.label[0].asnumpy(), [[3, 5]])


@pytest.mark.parametrize("line", ["0\t3", "0\t3\ta.png"])
def test_too_few_labels_beside_records(line, photo, encode, records, tmp_path):
    (listing := tmp_path / "a.lst").write_text(line)
    with pytest.raises(mx.MXNetError, match="line 1"):
        batches(records([encode(photo(8, 8))]), path_imglist=listing, label_width=2)


def test_the_first_batch_is_there_before_next_and_is_not_skipped(tmp_path):
    (table := tmp_path / "a.csv").write_text("1\n2\n")
    iterator = mx.io.CSVIter(data_csv=table, data_shape=(1,), batch_size=1)
    assert (iterator.getdata().asscalar(), iterator.getpad()) == (1, 0)
    assert [batch.data[0].asscalar() for batch in iterator] == [1, 2]


def test_detection_takes_no_crop_samplers(photo, encode, records):
    path = records([encode(pixels := photo(8, 8))], [[2, 5, 0, 0.1, 0.1, 0.9, 0.9]])
    iterator = mx.io.ImageDetRecordIter(
        path_imgrec=path, data_shape=(3, 8, 8), batch_size=1, num_crop_sampler=0, rand_crop_prob=1
    )
    assert_array_equal(iterator.next().data[0].asnumpy()[0].transpose(1, 2, 0), pixels)


def test_surplus_labels_are_never_passed_over_in_silence():
    with pytest.raises(ValueError, match="more samples"):  # 1.9.1 gives 4 labels for 2 samples
        mx.io.NDArrayIter(np.arange(3), np.arange(5), 2)
    with pytest.warns(UserWarning, match="more samples"):
        iterator = mx.io.NDArrayIter(np.arange(2), np.arange(5), 2)
    assert [batch.label[0].asnumpy().tolist() for batch in iterator] == [[0, 1]]
