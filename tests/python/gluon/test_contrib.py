import hashlib
import zipfile

import numpy as np
import pytest
from side_by_side import assert_agree

import mxnet as mx
from mxnet import gluon
from mxnet.gluon.model_zoo import model_store


def test_layers_and_ctc_compute_what_the_wheel_s_do(both):
    ours, theirs = both("""
N, D = gluon.contrib.nn, gluon.contrib.cnn
for net, shape in [
    (N.PixelShuffle1D(3), (2, 6, 2)), (N.PixelShuffle2D((2, 3)), (2, 12, 2, 3)),
    (N.PixelShuffle3D((2, 3, 2)), (1, 24, 2, 1, 3)), (N.SyncBatchNorm(), (2, 3, 4, 4)),
    (nn.BatchNormReLU(), (2, 3, 4, 4)), (D.DeformableConvolution(3, 3, padding=1), (2, 2, 5, 5)),
    (D.ModulatedDeformableConvolution(4, (3, 2), 2, num_deformable_group=2, activation="tanh"),
     (1, 4, 6, 6))]:
    x = draw(*shape); net.hybridize(); fill(net, x)
    out[f"{net.name} {sorted(net.collect_params())}"] = net(x)
scores, labels = draw(2, 6, 4), mx.nd.array([[1, 0, -1], [2, 2, 1]])
out["padded"] = gluon.loss.CTCLoss(weight=2)(scores, labels)
lengths = mx.nd.array([4, 6]), mx.nd.array([1, 3])
out["counted"] = gluon.loss.CTCLoss("TNC", "TN")(scores.swapaxes(0, 1), labels.T, *lengths)
out["sampler"] = list(gluon.contrib.data.IntervalSampler(7, 3))
""")
    assert_agree(ours, theirs)


def test_wikitext_labels_each_token_with_the_next(tmp_path):
    (tmp_path / "wiki.valid.tokens").write_text("\ufeffa b a\r\n \r\nb a c\r\n", "utf-8")
    samples = gluon.contrib.data.text.WikiText2(tmp_path, "validation", seq_len=3)
    words = [[samples.vocabulary.to_tokens(x.asnumpy().tolist()) for x in s] for s in samples]
    assert [[" ".join(part) for part in sample] for sample in words] == [
        ["a b a", "b a <eos>"],
        ["<eos> b a", "b a c"],
    ]


def test_pretrained_weights_come_from_the_repository_unless_they_are_damaged(tmp_path, monkeypatch):
    digest = hashlib.sha1(b"weights").hexdigest()
    stem, folder = f"tiny-{digest[:8]}", tmp_path / "mirror/gluon/models"
    folder.mkdir(parents=True)
    monkeypatch.setitem(model_store._model_sha1, "tiny", digest)
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "mirror").as_uri())
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))

    def fetch(content):
        with zipfile.ZipFile(folder / f"{stem}.zip", "w") as archive:
            archive.writestr(f"{stem}.params", content)
        return model_store.get_model_file("tiny")

    with pytest.raises(ValueError, match="digest"):
        fetch("damaged")
    assert list((tmp_path / "models").iterdir()) == []
    assert fetch("weights") == str(tmp_path / "models" / f"{stem}.params")
    assert [path.read_text() for path in (tmp_path / "models").iterdir()] == ["weights"]


def test_a_saved_model_loads_into_one_whose_children_have_other_keys(tmp_path):
    def make(*keys):
        net = gluon.nn.HybridSequential()
        for key in keys:
            net.register_child(gluon.nn.Dense(3), key)
        return net

    first, second, x = make("a", "b"), make("b", "c"), mx.nd.ones((1, 2))
    first.initialize()
    first.optimize_for(x, backend="MKLDNN")
    first.save(tmp_path / "net")
    second.load(tmp_path / "net")
    np.testing.assert_array_equal(second(x), first(x))
    assert second._active
    with pytest.raises(ValueError, match="another structure"):
        make("a", "b", "c").load(tmp_path / "net")


def test_an_operator_hook_sees_each_result_of_a_hybridized_block():
    net, seen = gluon.nn.Dense(1, "relu", weight_initializer="ones", prefix="d_"), {}
    net.initialize()
    net.hybridize()
    net.register_op_hook(
        lambda name, op, array: seen.update({name: (op, mx.nd.NDArray(array).asscalar())})
    )
    net(mx.nd.array([[-1, -2]]))
    assert seen == {
        b"d_fwd_output": (b"FullyConnected", -3),
        b"d_relu_fwd_output": (b"Activation", 0),
    }
