"""ImageRecordIter and ImageDetRecordIter."""

import io

import numpy as np
import pytest
from PIL import Image

import mxnet as mx

SETTLED = """
import sys
import numpy as np
import mxnet as mx

mean = {"mean_r": 120, "mean_g": 110, "mean_b": 100}
classification = [
    {},
    {"data_shape": (1, 20, 24)},
    {"data_shape": (3, 50, 70)},
    *({"resize": 30, "inter_method": method} for method in (0, 1, 2, 3, 4, 9)),
    *({"rotate": 25, "fill_value": 9, "inter_method": method} for method in (1, 2, 4)),
    {"min_random_scale": 1.5, "max_random_scale": 1.5, "max_img_size": 60},
    {"min_aspect_ratio": 1.5, "max_aspect_ratio": 1.5, "mirror": True},
    {"pad": 3, "data_shape": (3, 44, 44)},
    {"min_crop_size": 31, "max_crop_size": 31},
    {"std_r": 2, "std_g": 3, "std_b": 4, "scale": 0.5, **mean},
    {"dtype": "uint8"},
    {"dtype": "int8", **mean},
]
detection = [{}, {"resize_mode": "fit", "rand_mirror_prob": 1}, {"label_pad_width": 20, **mean}]
arrays = []
for make, path, cases in [
    (mx.io.ImageRecordIter, sys.argv[1], classification),
    (mx.io.ImageDetRecordIter, sys.argv[2], detection),
]:
    for options in cases:
        options = {"data_shape": (3, 20, 24), "preprocess_threads": 1, "verbose": 0, **options}
        batches = make(path_imgrec=path, batch_size=2, **options)
        batch = batches.next()
        arrays += [batch.data[0].asnumpy(), batch.label[0].asnumpy()]
np.savez(sys.argv[3], *arrays)
"""
BOXES = [[2, 5, 1, 0.25, 0.25, 0.75, 0.5], [3, 5, 9, 0, 0, 0, 1, 1, 2, 0.5, 0.5, 0.7, 0.8]]


def test_settled_augmentations_are_those_of_the_wheel(
    records, photo, encode, reference, fresh_process, tmp_path
):
    images = [encode(photo(56, 41)), encode(photo(39, 47, 1))]
    paths = records(images), records(images, BOXES, "boxes")
    reference(SETTLED, *paths, tmp_path / "theirs.npz")
    fresh_process(SETTLED, *paths, tmp_path / "ours.npz")
    ours, theirs = np.load(tmp_path / "ours.npz"), np.load(tmp_path / "theirs.npz")
    for number, key in enumerate(theirs):
        assert (ours[key].dtype, ours[key].shape) == (theirs[key].dtype, theirs[key].shape)
        error = abs(ours[key].astype(float) - theirs[key])
        # OpenCV rounds a warp's positions and weights, which moves a few pixels by a step or two.
        limit = 1e-6 if number % 2 else 2
        assert error.max() <= limit and error.mean() < 0.1, key


def images_of(path, shape, batch_size, **options):
    batches = mx.io.ImageRecordIter(
        path_imgrec=path, data_shape=shape, batch_size=batch_size, **options
    )
    return np.moveaxis(batches.next().data[0].asnumpy(), 1, -1)


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 2}, {"progressive": True}])
def test_decoding_only_the_crop_changes_no_pixel(records, encode, options):
    noise = np.random.default_rng(0).integers(256, size=(70, 90, 3))
    jpeg = encode(noise, "jpeg", **options)
    windows = np.lib.stride_tricks.sliding_window_view(Image.open(io.BytesIO(jpeg)), (9, 9, 3))
    known = {window.tobytes() for window in windows.reshape(-1, 9, 9, 3)}
    crops = images_of(records([jpeg]), (3, 9, 9), 200, rand_crop=True, dtype="uint8")
    seen = {crop.tobytes() for crop in crops}
    assert len(seen) > 150 and seen <= known


def test_a_seed_decides_the_batches_whatever_the_threads(records, photo, encode):
    path = records([encode(photo(30, 30, i)) for i in range(6)])
    options = {
        "shuffle": True,
        "rand_mirror": True,
        "max_rotate_angle": 20,
        "random_h": 9,
        "pca_noise": 0.1,
    }
    options |= {"random_resized_crop": True, "min_random_area": 0.3, "inter_method": 10}
    one, four, other = (
        images_of(path, (3, 8, 8), 6, preprocess_threads=threads, seed_aug=seed, **options)
        for threads, seed in [(1, 5), (4, 5), (4, 6)]
    )
    assert (one == four).all() and (one != other).mean() > 0.9


@pytest.mark.parametrize(
    ("option", "limit", "least", "most"),
    [
        # The extremes of the wheel, for the same two pixels.
        ("brightness", 0.5, [100, 50, 25], [255, 150, 75]),
        ("contrast", 0.5, [135, 85, 40], [255, 115, 60]),
        ("saturation", 0.5, [148, 98, 27], [252, 102, 73]),
        ("random_h", 30, [155, 50, 50], [200, 200, 50]),
        ("random_s", 50, [177, 92, 26], [224, 108, 73]),
        ("random_l", 50, [126, 63, 32], [221, 154, 121]),
    ],
)
def test_colours_vary_as_far_as_in_the_wheel(records, encode, option, limit, least, most):
    path = records([encode([[[200, 100, 50], [20, 40, 60]]])])
    pixels = images_of(path, (3, 1, 2), 800, **{option: limit})[:, 0, 0]
    np.testing.assert_allclose([pixels.min(0), pixels.max(0)], [least, most], atol=5)


def test_shuffled_parts_cover_every_record_in_each_pass(records, encode):
    path = records([encode([[i]]) for i in range(20)])
    options = {"path_imgrec": path, "path_imgidx": path.with_suffix(".idx"), "shuffle": True}
    parts = [
        mx.io.ImageRecordIter(
            data_shape=(1, 1, 1), batch_size=5, num_parts=2, part_index=i, **options
        )
        for i in range(2)
    ]
    passes = []
    for _ in range(2):
        batches = [batch for part in parts for batch in part]
        assert all((b.data[0].asnumpy().ravel() == b.index).all() for b in batches)
        passes.append([label for batch in batches for label in batch.label[0].asnumpy()])
        for part in parts:
            part.reset()
    assert passes[0] != passes[1] and sorted(passes[0]) == sorted(passes[1]) == list(range(20))


def test_a_list_replaces_the_labels(records, encode, tmp_path):
    (tmp_path / "a.lst").write_text("1\t3\t4\tb.png\n0\t1\t2\ta.png\n")
    options = {"path_imglist": tmp_path / "a.lst", "label_width": 2, "batch_size": 2}
    batches = mx.io.ImageRecordIter(
        path_imgrec=records([encode([[0]])] * 2), data_shape=(1, 1, 1), **options
    )
    assert batches.next().label[0].asnumpy().tolist() == [[1, 2], [3, 4]]


def test_a_missing_mean_image_is_computed_and_saved(records, encode, tmp_path):
    path, mean = records([encode([[value, 0]]) for value in (10, 20, 60)]), tmp_path / "mean.bin"
    assert images_of(path, (1, 1, 2), 2, mean_img=mean, scale=2).ravel().tolist() == [
        -40,
        0,
        -20,
        0,
    ]
    assert mx.nd.load(mean)["mean_img"].asnumpy().tolist() == [[[30, 0]]]


def test_a_real_mean_image_is_subtracted(records, encode, shared):
    mean = shared / "files/mean-image/mean_224.nd"
    (image,) = images_of(
        records([encode(np.zeros((224, 224, 3)))]), (3, 224, 224), 1, mean_img=mean
    )
    stored = np.frombuffer(mean.read_bytes(), "<f4", 3 * 224 * 224, 52).reshape(3, 224, 224)
    np.testing.assert_array_equal(image, -np.moveaxis(stored, 0, -1))


def test_a_bad_image_is_named_and_the_pass_goes_on(records, encode):
    good = encode([[1]])
    path = records([good, good[:40], good])
    batches = mx.io.ImageRecordIter(path_imgrec=path, data_shape=(1, 1, 1), batch_size=1)
    batches.next()
    with pytest.raises(mx.MXNetError, match=r"images\.rec' at byte \d+: image 1: the PNG is cut"):
        batches.next()
    assert [batch.index.tolist() for batch in batches] == [[2]]


@pytest.mark.parametrize(
    "options",
    [
        {"data_shape": (5, 1, 1)},
        {"inter_method": 7},
        {"label_width": 2},
        {"std_r": 0},
        {"part_index": 1},
    ],
    ids=str,
)
def test_a_bad_attribute_is_named(records, encode, options):
    with pytest.raises(mx.MXNetError, match=f"ImageRecordIter: .*{next(iter(options))}"):
        mx.io.ImageRecordIter(
            path_imgrec=records([encode([[1]])]),
            batch_size=1,
            **{"data_shape": (1, 1, 1)} | options,
        )


def test_a_forked_child_goes_on_and_both_exit_in_mid_pass(records, photo, encode, fresh_process):
    source = """
        import ctypes, os, sys
        import mxnet as mx

        shape = 3, 200, 200
        batches = mx.io.ImageRecordIter(path_imgrec=sys.argv[1], data_shape=shape, batch_size=4)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(batches))  # so that it is never destroyed
        batches.next()
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        print(batches.next().index, flush=True)
    """
    path = records([encode(photo(300, 300), "jpeg")] * 64)
    assert fresh_process(source, path) == "[4 5 6 7]\n" * 2


def test_boxes_follow_crops_padding_and_flips(records, encode):
    image = np.zeros((80, 120, 3))
    image[20:40, 30:90] = 255
    options = {"rand_crop_prob": 0.8, "min_crop_scales": (0.5,), "rand_mirror_prob": 0.5}
    options |= {"rand_pad_prob": 0.5, "max_pad_scale": 2, "fill_value": 0}
    path = records([encode(image)], BOXES)
    batch = mx.io.ImageDetRecordIter(
        path_imgrec=path, data_shape=(3, 64, 64), batch_size=40, **options
    ).next()
    boxes = batch.label[0].asnumpy()[:, 7:11] * 64
    assert len(np.unique(boxes, axis=0)) > 25
    for pixels, box in zip(batch.data[0].asnumpy()[:, 0], boxes, strict=True):
        rows, columns = (pixels > 127).nonzero()
        np.testing.assert_allclose(
            box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1
        )
