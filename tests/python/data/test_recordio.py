import pickle
import struct
import subprocess
import sys

import numpy as np
import pytest

import mxnet as mx
from mxnet import recordio

MAGIC = struct.pack("<I", 0xCED7230A)
PAYLOADS = [b"", b"abc", MAGIC, b"1234" + MAGIC + MAGIC + b"56789", b"x" + MAGIC]


def write(path, payloads):
    file = recordio.MXIndexedRecordIO(path.with_suffix(".idx"), path, "w")
    for key, payload in enumerate(payloads):
        file.write_idx(key, payload)
    return path


def reader(path):
    return recordio.MXIndexedRecordIO(path.with_suffix(".idx"), path, "r")


def test_files_are_those_of_the_wheel(reference, tmp_path):
    source = f"""
        import sys, mxnet as mx
        file = mx.recordio.MXIndexedRecordIO(sys.argv[1] + ".idx", sys.argv[1] + ".rec", "w")
        for key, payload in enumerate({PAYLOADS} + [mx.recordio.pack((0, [1.5, 2], 3, 4), b"z")]):
            file.write_idx(key, payload)
        file.close()
    """
    reference(source, tmp_path / "theirs")
    ours = write(tmp_path / "ours.rec", [*PAYLOADS, recordio.pack((0, [1.5, 2], 3, 4), b"z")])
    for ending in (".rec", ".idx"):
        theirs = (tmp_path / "theirs").with_suffix(ending)
        assert ours.with_suffix(ending).read_bytes() == theirs.read_bytes()


def test_records_are_read_in_turn_by_key_and_after_pickling(tmp_path):
    file = reader(write(tmp_path / "a.rec", PAYLOADS))
    assert list(iter(file.read, None)) == PAYLOADS
    assert [file.read_idx(key) for key in reversed(file.keys)] == PAYLOADS[::-1]
    assert pickle.loads(pickle.dumps(file)).read_idx(3) == PAYLOADS[3]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[:-8], "cut short"),
        (lambda good: good[:8] + b"junk" + good[12:], "byte 8: no record starts"),
        (lambda good: b"version https://git-lfs", "Git LFS"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, spoil, message):
    path = write(tmp_path / "a.rec", PAYLOADS)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(mx.MXNetError, match=rf"a\.rec.*{message}"):
        list(iter(recordio.MXRecordIO(path, "r").read, None))


def test_an_index_saved_on_windows_reads(tmp_path):
    path = write(tmp_path / "a.rec", [b"a", b"b"])
    path.with_suffix(".idx").write_bytes(b"\xef\xbb\xbf0\t0\r\n\r\n1\t12\t\r\n")
    assert reader(path).idx == {0: 0, 1: 12}


def test_pickling_does_not_empty_a_file_that_is_being_written(tmp_path):
    file = recordio.MXRecordIO(tmp_path / "a.rec", "w")
    file.write(b"kept")
    with pytest.raises(RuntimeError, match="open for writing"):
        pickle.dumps(file)
    assert recordio.MXRecordIO(tmp_path / "a.rec", "r").read() == b"kept"


def test_an_image_is_packed_and_unpacked(photo):
    header, image = recordio.unpack_img(recordio.pack_img((0, 7, 1, 0), photo(9, 8), 3, ".png"))
    assert header == (0, 7, 1, 0)
    np.testing.assert_array_equal(image, photo(9, 8))


def test_real_records_have_the_labels_of_their_list(shared):
    stem = shared / "files/ocr-records/sample-data_test"
    lines = stem.with_suffix(".lst").read_text().splitlines()
    labels = [list(map(float, line.split("\t")[1:-1])) for line in lines]
    samples = mx.gluon.data.vision.ImageRecordDataset(stem.with_suffix(".rec"), flag=0)
    assert [label.tolist() for _, label in samples] == labels
    height, width, _ = samples[0][0].shape
    batch = mx.io.ImageRecordIter(
        path_imgrec=stem.with_suffix(".rec"),
        data_shape=(1, height, width),
        batch_size=8,
        label_width=20,
    ).next()
    assert batch.label[0].asnumpy().tolist() == labels
    expected = recordio.unpack_img(reader(stem.with_suffix(".rec")).read(), 0)[1]
    np.testing.assert_array_equal(batch.data[0].asnumpy()[0, 0], expected)


def test_im2rec_lists_and_packs_a_folder_for_each_class(tmp_path, photo, encode):
    for number, name in enumerate(["cat/a b.PNG", "dog/é.png", "dog/broken.png"]):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(encode(photo(12, 8, number)) if number < 2 else b"?")
    command = [sys.executable, mx.test_utils.get_im2rec_path(), tmp_path / "all", tmp_path / "in"]
    subprocess.run([*command, "--list", "--recursive", "--no-shuffle"], check=True)
    options = ["--center-crop", "--encoding", ".png", "--num-thread", "2"]
    packed = subprocess.run([*command, *options], capture_output=True, text=True)
    assert packed.returncode == 1 and "broken.png is not an image" in packed.stderr
    samples = mx.gluon.data.vision.ImageRecordDataset(tmp_path / "all.rec")
    assert [label for _, label in samples] == [0, 1]
    np.testing.assert_array_equal(samples[1][0].asnumpy(), photo(12, 8, 1)[:, 2:10])
