"""Programs that run both here and in the 1.9.1 wheel. Each yields its results, with their names.

After a change, record the wheel's results again:

    .venv-reference/bin/python tests/python/gluon/gluon_programs.py
"""

from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import gluon, metric
from mxnet import lr_scheduler as schedulers
from mxnet.gluon import loss as losses
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision

RECORDED = Path(__file__).with_name("wheel_results.npz")
ZOO = [
    *(f"resnet{depth}_v{version}" for depth in (18, 34, 50, 101, 152) for version in (1, 2)),
    *(f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *(f"mobilenet{kind}{width}" for kind in ("", "v2_") for width in (0.25, 0.5, 0.75, 1.0)),
    *("alexnet", "inceptionv3", "squeezenet1.0", "squeezenet1.1"),
]


def fill(net, x, draw):
    """Gives it weights that do not depend on either side's random numbers."""
    net.initialize()
    net(x)
    for _, p in sorted(net._collect_params_with_prefix().items()):
        inputs = np.prod(p.shape[1:]) if len(p.shape) > 1 else 100
        p.set_data(draw(*p.shape) / float(np.sqrt(inputs)) + int(p.name.endswith(("gamma", "var"))))


def parameters_of_the_zoo(draw):
    for name in ZOO:
        paths = vision.get_model(name)._collect_params_with_prefix()
        rows = (f"{path} {p.name} {p.shape} {p.grad_req}" for path, p in paths.items())
        yield name, [row.encode() for row in rows]


def one_model_of_each_family(draw):
    sides = {"resnet18_v1": 32, "resnet18_v2": 32, "vgg11_bn": 32, "alexnet": 64}
    sides |= {"squeezenet1.1": 224, "mobilenet0.25": 32, "mobilenetv2_0.25": 32, "inceptionv3": 299}
    for net, side in [
        *((vision.get_model(name, classes=5), side) for name, side in sides.items()),
        (vision.DenseNet(8, 4, [2, 2], classes=5), 64),
        (vision.ResNetV1(vision.BottleneckV1, [1, 2], [8, 16, 32], 5, True), 32),
        (vision.ResNetV2(vision.BottleneckV2, [1, 2], [8, 16, 32], 5, True), 32),
    ]:
        x = draw(1, 3, side, side)
        net.hybridize()
        fill(net, x, draw)
        yield net.name, net(x)


def layers(draw):
    for net in [
        nn.Dense(3, "tanh", flatten=False),
        nn.Conv2D(4, 3, 2, 1, groups=2),
        nn.Conv2DTranspose(3, 3, 2, 1, 1),
        *(nn.BatchNorm(), nn.InstanceNorm(axis=2), nn.LayerNorm(), nn.GroupNorm(2)),
        *(nn.PReLU(), nn.ELU(0.5), nn.SELU(), nn.GELU(), nn.Swish(2), nn.LeakyReLU(0.1)),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.AvgPool2D(3, 1, 1, count_include_pad=False),
        *(nn.GlobalMaxPool2D(), nn.ReflectionPad2D(2), nn.HybridLambda("tanh"), nn.Dropout(0.5)),
    ]:
        x = draw(2, 4, 5, 5)
        fill(net, x, draw)
        yield net.name, net(x)
        net.hybridize()
        yield f"{net.name} hybridized", net(x)


def losses_and_their_gradients(draw):
    x, y, z, weights = draw(4, 3), draw(4, 3), draw(4, 3), draw(4, 1).abs()
    chances, classes = y.softmax(), y.argmax(axis=1)
    for loss, *arguments in [
        (losses.L2Loss(3), y, weights),
        (losses.L1Loss(), y),
        (losses.HuberLoss(0.7), y),
        (losses.HingeLoss(), y),
        (losses.SquaredHingeLoss(), y),
        (losses.LogisticLoss(), y.sign()),
        (losses.SigmoidBCELoss(), chances, weights, z.abs()),
        (losses.SoftmaxCELoss(), classes, weights),
        (losses.SoftmaxCELoss(sparse_label=False), chances),
        (losses.KLDivLoss(False), chances),
        (losses.TripletLoss(), y, z),
        (losses.PoissonNLLLoss(), 3 * y.abs()),
        (losses.SDMLLoss(), y),
        (losses.CosineEmbeddingLoss(margin=-0.5), y, mx.nd.array([1, -1, -1, 1])),
    ]:
        x.attach_grad()
        with mx.autograd.record():
            value = loss(x, *arguments)
        value.backward()
        yield loss.name, value
        yield f"{loss.name} gradient", x.grad
    # The wheel cannot record this one.
    yield "full", losses.PoissonNLLLoss(compute_full=True)(x, 3 * y.abs())


def training_steps(draw):
    optimizers = [("sgd", {"momentum": 0.9, "clip_gradient": 0.1}), ("sgd", {}), ("adam", {})]
    for name, options in optimizers:
        net = nn.HybridSequential()
        net.add(nn.Conv2D(2, 3, activation="tanh"), nn.Dense(3))
        x, y = draw(4, 1, 5, 5), draw(4, 3)
        fill(net, x, draw)
        net.hybridize()
        net[1].bias.lr_mult = 2
        parameters = net.collect_params()
        trainer = gluon.Trainer(parameters, name, dict(options, learning_rate=0.1, wd=0.01))
        for _ in range(4):
            with mx.autograd.record():
                loss = losses.L2Loss()(net(x), y)
            loss.backward()
            trainer.step(4)
        yield from ((key, p.data()) for key, p in parameters.items())


def metrics(draw):
    def classes(count):
        def batch(size):
            chances = draw(size, count).softmax()
            return [(chances + draw(size, count)).argmax(axis=1)], [chances]

        return batch

    def numbers(size):
        return [draw(size, 4)], [draw(size, 4).softmax()]

    two, four = classes(2), classes(4)
    for i, (score, batch) in enumerate(
        [
            *((metric.Accuracy(), four), (metric.TopKAccuracy(2), four)),
            *((metric.F1(), two), (metric.F1(average="micro"), two)),
            *((metric.MCC(), two), (metric.MCC(average="micro"), two)),
            *((metric.PCC(), four), (metric.Perplexity(0), four)),
            *((metric.create("ce"), four), (metric.create("nll_loss"), four)),
            *((metric.Loss(), four), (metric.MAE(), numbers), (metric.MSE(), numbers)),
            *((metric.RMSE(), numbers), (metric.PearsonCorrelation(), numbers)),
        ]
    ):
        score.update(*batch(20))
        score.reset_local()
        score.update(*batch(30))
        score.update(*batch(40))
        yield f"{i} {score.name}", [float(score.get()[1]), float(score.get_global()[1])]
    score = metric.PearsonCorrelation(average="micro")
    for size in 20, 30, 40:
        score.update(*numbers(size))
    yield f"micro {score.name}", [float(score.get()[1])]


def learning_rates(draw):
    for scheduler in [
        schedulers.FactorScheduler(3, 0.5, 1e-3, warmup_steps=2),
        schedulers.MultiFactorScheduler([3, 7], 0.1),
        schedulers.PolyScheduler(15, 1, 3, 0.1, 4, 0.2),
        schedulers.CosineScheduler(15, 1, 0.1, 4, 0.2, "constant"),
    ]:
        yield type(scheduler).__name__, [scheduler(step) for step in range(20)]


def fixed_initializers(draw):
    for initializer, shape in [
        (mx.init.Bilinear(), (2, 1, 4, 4)),
        (mx.init.Bilinear(), (1, 1, 5, 5)),
        (mx.init.LSTMBias(2), 8),
        (mx.init.FusedRNN(mx.init.One(), 2, 2, "lstm", True, 3), 240),
    ]:
        array = mx.nd.zeros(shape)
        initializer(mx.init.InitDesc("a_weight"), array)
        yield str(shape), array


def small_model(draw):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(3, 3), nn.BatchNorm(), nn.MaxPool2D(), nn.Dense(4))
    return net, draw(2, 2, 8, 8)


def write_model(draw, path):
    net, x = small_model(draw)
    net.hybridize()
    fill(net, x, draw)
    net.export(path)
    net.save_parameters(path)
    yield from (("saved", net(x)), ("exported", net(x)))


def read_model(draw, path):
    net, x = small_model(draw)
    net.load_parameters(path)
    imported = gluon.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params")
    yield from (("saved", net(x)), ("exported", imported(x)))


NUMERIC = [one_model_of_each_family, layers, losses_and_their_gradients, training_steps]
NUMERIC += [metrics, learning_rates, fixed_initializers]


def results_of(program, *arguments):
    random = np.random.RandomState(0)

    def draw(*shape):
        return mx.nd.array(random.randn(*shape))

    with mx.name.NameManager():  # blocks are numbered from 0
        return {
            name: value.asnumpy() if isinstance(value, mx.nd.NDArray) else np.array(value)
            for name, value in program(draw, *arguments)
        }


def record():
    assert not hasattr(mx, "_core"), "the expected results must come from Apache's wheel"
    results = {
        f"{program.__name__}/{name}": value
        for program in [parameters_of_the_zoo, *NUMERIC]
        for name, value in results_of(program).items()
    }
    np.savez_compressed(RECORDED, **results)


if __name__ == "__main__":
    record()
