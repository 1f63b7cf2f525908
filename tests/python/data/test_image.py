"""mx.image, and the transforms and data sets of Gluon that use it."""

import io
import random

import cv2
import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from mxnet.gluon.data.vision import ImageFolderDataset, transforms

NOISE = np.random.default_rng(0).integers(256, size=(24, 36, 3), dtype=np.uint8)

SEEDED = """
import random, sys
import numpy as np
import mxnet as mx
from mxnet import image
from mxnet.gluon.data.vision import transforms as t

x = mx.nd.array(np.random.RandomState(0).uniform(0, 255, (20, 30, 3)))
planes = x.transpose((2, 0, 1))
steps = image.CreateAugmenter((3, 8, 9), 16, *[True] * 5, 0.2, 0.3, 0.4, 0.5, 0.1, 0.5)
box_steps = image.CreateDetAugmenter((3, 4, 5), 6, 0.5, 0.6, 0.7, True)
print([step.dumps() for step in steps[:-1] + box_steps])
random.seed(0)
np.random.seed(0)
arrays = [image.SequentialAug(steps)(x.copy()) for _ in range(6)]
arrays += [image.random_crop(x, (40, 12), 9)[0], image.resize_short(x, 7, 10)]
arrays += [image.imrotate(planes, 20), image.imrotate(planes, 100, zoom_in=True)]
arrays += [image.random_rotate(planes, (5, 50), zoom_out=True)]
blocks = [t.Resize(11, True), t.CenterCrop((5, 25)), t.RandomResizedCrop(6)]
blocks += [t.CropResize(1, 2, 9, 8, 5, 2)]
arrays += [block(x) for block in blocks]
for handle in ("pad", "discard", "roll_over"):
    files = {"path_imgrec": sys.argv[1] + ".rec", "path_imgidx": sys.argv[1] + ".idx"}
    batches = image.ImageIter(3, (3, 6, 5), 7, last_batch_handle=handle, **files)
    for _ in range(3):
        for batch in batches:
            print(batch.pad)
            arrays += batch.data + batch.label
        batches.reset()
batch = image.ImageDetIter(5, (3, 6, 5), sys.argv[1] + ".rec", inter_method=1).next()
np.savez(sys.argv[2], *[array.asnumpy() for array in arrays + batch.data + batch.label])
"""


def test_a_seed_gives_the_images_of_the_wheel(
    records, photo, encode, reference, fresh_process, tmp_path
):
    labels = [[2, 5, i, 0.1, 0.2, 0.3, 0.4] for i in range(5)]
    stem = records([encode(photo(9, 8, i)) for i in range(5)], labels).with_suffix("")
    ours, theirs = tmp_path / "ours.npz", tmp_path / "theirs.npz"
    assert fresh_process(SEEDED, stem, ours) == reference(SEEDED, stem, theirs)
    for (key, array), expected in zip(np.load(ours).items(), np.load(theirs).values(), strict=True):
        np.testing.assert_allclose(array, expected, atol=2e-3, err_msg=key, strict=True)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("jpeg", "RGB"),
        ("jpeg", "L"),
        ("jpeg", "CMYK"),
        *(("png", m) for m in ("RGBA", "LA", "P", "1")),
    ],
)
def test_every_kind_of_file_decodes_as_in_pillow(photo, encode, kind, mode):
    encoded = encode(photo(21, 13), kind, mode)
    expected = Image.open(io.BytesIO(encoded))
    rgb, slack = np.asarray(expected.convert("RGB")), 2 if mode == "CMYK" else 0
    np.testing.assert_allclose(mx.image.imdecode(encoded).asnumpy().astype(int), rgb, atol=slack)
    bgr = mx.image.imdecode(np.frombuffer(encoded, np.uint8), to_rgb=False).asnumpy()
    np.testing.assert_allclose(bgr[..., ::-1].astype(int), rgb, atol=slack)
    grey = cv2.imdecode(np.frombuffer(encoded, np.uint8), 0)
    np.testing.assert_allclose(
        mx.image.imdecode(encoded, 0).asnumpy()[..., 0].astype(int), grey, atol=slack
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"GIF89a", "not a JPEG"),
        (b"\xff\xd8\xff\xd9", "JPEG is damaged"),
        (b"<html>", "HTML"),
    ],
)
def test_a_bad_image_is_explained(tmp_path, content, message):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(mx.MXNetError, match=rf"imread: .*a\.jpg.*{message}"):
        mx.image.imread(tmp_path / "a.jpg")


def test_a_header_that_claims_billions_of_pixels_is_refused(encode):
    jpeg = encode(NOISE, "jpeg").replace(bytes([8, 0, 24, 0, 36]), bytes([8, 250, 0, 250, 0]))
    with pytest.raises(mx.MXNetError, match=r"2\^30 pixels"):
        mx.image.imdecode(jpeg)


@pytest.mark.parametrize("size", [(18, 12), (13, 7), (50, 31), (50, 9), (1, 1)])
@pytest.mark.parametrize("interp", range(5))
def test_both_ways_of_resizing_agree_with_opencv(size, interp):
    for pixels, slack in [(NOISE, 1 if interp > 1 else 0), (NOISE[..., :2].astype("f4"), 2e-3)]:
        image, expected = (
            mx.nd.array(pixels, dtype=pixels.dtype),
            cv2.resize(pixels, size, interpolation=interp),
        )
        for result in (
            mx.image.imresize(image, *size, interp),
            mx.nd.image.resize(image, size, interp=interp),
        ):
            assert result.dtype == pixels.dtype
            np.testing.assert_allclose(result.asnumpy().astype(float), expected, atol=slack)


def test_boxes_follow_crops_padding_and_flips():
    random.seed(0)
    image = mx.nd.zeros((80, 120, 3), dtype="uint8")
    image[20:40, 30:90] = 255
    steps = mx.image.CreateDetAugmenter(
        (3, 64, 64), 0, 0.8, 0.5, rand_mirror=True, pad_val=0, inter_method=1
    )
    boxes = set()
    for _ in range(30):
        pixels, label = image, np.array([[1, 0.25, 0.25, 0.75, 0.5]])
        for step in steps:
            pixels, label = step(pixels, label)
        rows, columns = (pixels.asnumpy()[..., 0] > 127).nonzero()
        expected = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(label[0, 1:] * 64, expected, atol=1)
        boxes.add(expected)
    assert len(boxes) > 20


def test_listed_files_are_read_and_their_boxes_drawn(tmp_path, encode):
    (tmp_path / "my photo.png").write_bytes(encode(np.zeros((8, 8, 3))))
    (tmp_path / "a.lst").write_bytes(b"\xef\xbb\xbf7\t2\t5\t1\t.25\t.25\t.75\t.5\tmy photo.png\r\n")
    batches = mx.image.ImageDetIter(
        2, (3, 8, 8), path_imglist=tmp_path / "a.lst", path_root=tmp_path
    )
    batches.reshape(label_shape=(2, 5))
    (drawn,) = batches.draw_next(color=(9, 9, 9), thickness=-1)
    assert np.argwhere(drawn[..., 0])[[0, -1]].tolist() == [[2, 2], [4, 6]]
    batches.reset()
    batch = batches.next()
    assert batch.pad == 1
    assert batch.label[0].asnumpy().tolist() == [[[1, 0.25, 0.25, 0.75, 0.5], [-1] * 5]] * 2


def test_a_folder_of_classes_goes_through_every_random_transform(tmp_path, photo, encode):
    for name in ("dog/b.JPG", "cat/a.png", "cat/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(encode(photo(20, 16)))
    with pytest.warns(UserWarning, match="notes.txt"):
        samples = ImageFolderDataset(tmp_path)
    assert samples.synsets == ["cat", "dog"]
    names = ["Brightness", "Contrast", "Saturation", "Hue", "ColorJitter", "Lighting"]
    # With no room to vary, they must leave the image as it is.
    steps = [transforms.Cast(), *(getattr(transforms, f"Random{name}")(0) for name in names)]
    steps += [transforms.RandomApply(transforms.Resize(2), 0), transforms.ToTensor()]
    image, label = samples.transform_first(transforms.Compose(steps))[1]
    assert label == 1
    np.testing.assert_allclose(image.asnumpy(), np.moveaxis(photo(20, 16), 2, 0) / 255, atol=1e-5)
