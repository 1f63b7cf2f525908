"""The same source runs here and in the 1.9.1 wheel, and the two exchange files."""

import json

import numpy as np
import pytest
from side_by_side import PRELUDE, REPORT, assert_agree

import mxnet as mx
from mxnet.gluon.model_zoo.vision.common import MODELS


def test_every_model_has_the_same_names_and_shapes(both):
    ours, theirs = both(f"""
for name in {sorted(MODELS)}:
    net = gluon.model_zoo.vision.get_model(name)
    paths = net._collect_params_with_prefix()
    out[name] = [(k, p.name, p.shape, p.grad_req) for k, p in paths.items()]
""")
    assert len(theirs) == 34
    for name in theirs:
        assert ours[name] == theirs[name], name


def test_one_model_of_each_family_computes_the_same(both):
    assert_agree(
        *both("""
zoo = gluon.model_zoo.vision
for name, size in [("resnet18_v1", 32), ("resnet18_v2", 32), ("vgg11_bn", 32), ("alexnet", 64),
                   ("squeezenet1.1", 224), ("mobilenet0.25", 32), ("mobilenetv2_0.25", 32),
                   ("inceptionv3", 299), ("dense", 64), ("narrow1", 32), ("narrow2", 32)]:
    net = {"dense": lambda: zoo.DenseNet(8, 4, [2, 2], classes=5),
           "narrow1": lambda: zoo.ResNetV1(zoo.BottleneckV1, [1, 2], [8, 16, 32], 5, True),
           "narrow2": lambda: zoo.ResNetV2(zoo.BottleneckV2, [1, 2], [8, 16, 32], 5, True),
           }.get(name, lambda: zoo.get_model(name, classes=5))()
    x = draw(1, 3, size, size)
    net.hybridize(); fill(net, x)
    out[name] = net(x)
""")
    )


def test_layers_compute_the_same(both):
    assert_agree(
        *both("""
for i, net in enumerate([
    nn.Dense(3, "tanh", flatten=False), nn.Conv2D(4, 3, 2, 1, groups=2), nn.BatchNorm(),
    nn.Conv2DTranspose(3, 3, 2, 1, 1), nn.InstanceNorm(axis=2), nn.LayerNorm(), nn.GroupNorm(2),
    nn.PReLU(), nn.ELU(0.5), nn.SELU(), nn.GELU(), nn.Swish(2), nn.LeakyReLU(0.1),
    nn.MaxPool2D(2, ceil_mode=True), nn.AvgPool2D(3, 1, 1, count_include_pad=False),
    nn.GlobalMaxPool2D(), nn.ReflectionPad2D(2), nn.HybridLambda("tanh"), nn.Dropout(0.5)]):
    x = draw(2, 4, 5, 5); fill(net, x)
    out[net.name] = net(x)
    net.hybridize()
    out[net.name + " hybridized"] = net(x)
""")
    )


def test_losses_and_their_gradients_are_the_same(both):
    assert_agree(
        *both("""
L = gluon.loss
x, y, z, w = draw(4, 3), draw(4, 3), draw(4, 3), draw(4, 1).abs()
p, k = y.softmax(), y.argmax(axis=1)
for f, *args in [(L.L2Loss(3), y, w), (L.L1Loss(), y), (L.HuberLoss(0.7), y), (L.HingeLoss(), y),
    (L.SquaredHingeLoss(), y), (L.LogisticLoss(), y.sign()), (L.SigmoidBCELoss(), p, w, z.abs()),
    (L.SoftmaxCELoss(), k, w), (L.SoftmaxCELoss(sparse_label=False), p), (L.KLDivLoss(False), p),
    (L.TripletLoss(), y, z), (L.PoissonNLLLoss(), 3 * y.abs()), (L.SDMLLoss(), y),
    (L.CosineEmbeddingLoss(margin=-0.5), y, mx.nd.array([1, -1, -1, 1]))]:
    x.attach_grad()
    with mx.autograd.record(): value = f(x, *args)
    value.backward()
    out[f.name], out[f.name + " gradient"] = value, x.grad
out["full"] = L.PoissonNLLLoss(compute_full=True)(x, 3 * y.abs())  # the wheel cannot record this
""")
    )


def test_training_steps_are_the_same(both):
    assert_agree(
        *both("""
for name, options in [("sgd", {"momentum": 0.9, "clip_gradient": 0.1}), ("sgd", {}), ("adam", {})]:
    net = nn.HybridSequential(); net.add(nn.Conv2D(2, 3, activation="tanh"), nn.Dense(3))
    x, y = draw(4, 1, 5, 5), draw(4, 3)
    fill(net, x); net.hybridize(); net[1].bias.lr_mult = 2
    trainer = gluon.Trainer(net.collect_params(), name, dict(options, learning_rate=0.1, wd=0.01))
    for _ in range(4):
        with mx.autograd.record(): loss = gluon.loss.L2Loss()(net(x), y)
        loss.backward(); trainer.step(4)
    out.update({k: p.data() for k, p in net.collect_params().items()})
""")
    )


def test_metrics_schedulers_and_fixed_initializers_are_the_same(both):
    assert_agree(
        *both("""
M, S = mx.metric, mx.lr_scheduler
for i, m in enumerate([M.Accuracy(), M.TopKAccuracy(2), M.F1(), M.F1(average="micro"), M.MCC(),
    M.MCC(average="micro"), M.PCC(), M.Perplexity(0), M.create("ce"), M.create("nll_loss"),
    M.Loss(), M.MAE(), M.MSE(), M.RMSE(), M.PearsonCorrelation(),
    M.PearsonCorrelation(average="micro")]):
    for size in (20, 30, 40):
        if size == 30 and i != 15: m.reset_local()
        pred = draw(size, 2 if 2 <= i < 6 else 4).softmax()
        m.update([(pred + draw(*pred.shape)).argmax(axis=1) if i < 11 else draw(size, 4)], [pred])
    out[f"{i} {m.name}"] = [float(m.get()[1])] + [float(m.get_global()[1]) for _ in range(i != 15)]
for s in [S.FactorScheduler(3, 0.5, 1e-3, warmup_steps=2), S.MultiFactorScheduler([3, 7], 0.1),
          S.PolyScheduler(15, 1, 3, 0.1, 4, 0.2),
          S.CosineScheduler(15, 1, 0.1, 4, 0.2, "constant")]:
    out[type(s).__name__] = [s(n) for n in range(20)]
for init, shape in [(mx.init.Bilinear(), (2, 1, 4, 4)), (mx.init.Bilinear(), (1, 1, 5, 5)),
                    (mx.init.LSTMBias(2), 8),
                    (mx.init.FusedRNN(mx.init.One(), 2, 2, "lstm", True, 3), 240)]:
    out[str(shape)] = array = mx.nd.zeros(shape)
    init(mx.init.InitDesc("a_weight"), array)
""")
    )


@pytest.mark.parametrize("direction", [1, -1], ids=["we write", "we read"])
def test_saved_and_exported_models_cross_over(reference, fresh_process, tmp_path, direction):
    writer, reader = [fresh_process, reference][::direction]
    model = (
        PRELUDE
        + """
net = nn.HybridSequential(); net.add(nn.Conv2D(3, 3), nn.BatchNorm(), nn.MaxPool2D(), nn.Dense(4))
x, path = draw(2, 2, 8, 8), sys.argv[1]
"""
    )
    write = """
net.hybridize(); fill(net, x); net.export(path); net.save_parameters(path)
out = {"saved": net(x), "exported": net(x)}"""
    read = """
net.load_parameters(path)
imported = gluon.SymbolBlock.imports(path + "-symbol.json", "data", path + "-0000.params")
out = {"saved": net(x), "exported": imported(x)}"""
    written = json.loads(writer(model + write + REPORT, tmp_path / "net"))
    assert_agree(json.loads(reader(model + read + REPORT, tmp_path / "net")), written)


def test_real_checkpoints_match_numpy(shared):
    path = str(shared / "files/gluon-save-parameters/mlp.params")
    net, x = mx.gluon.Block(), np.linspace(-1, 1, 512)[None]
    net.hidden, net.output = mx.gluon.nn.Dense(256), mx.gluon.nn.Dense(10)
    net.load_parameters(path)
    np.testing.assert_array_equal(net.output.weight.data(), mx.nd.load(path)["output.weight"])

    stem = shared / "files/gluon-export-mlp/my_mlp"
    net = mx.gluon.SymbolBlock.imports(f"{stem}-symbol.json", "data", f"{stem}-0000.params")
    arrays, y = [p.data().asnumpy() for p in net.collect_params().values()], x
    for i in range(0, len(arrays), 2):
        y = (y.clip(0) if i else y) @ arrays[i].T + arrays[i + 1]
    assert_agree({"y": net(mx.nd.array(x)).asnumpy()}, {"y": y})
