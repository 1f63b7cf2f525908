"""What the jobs for GluonCV's families share: a prediction, and a few steps of training."""

from pathlib import Path
from typing import Any

import numpy as np

import mxnet as mx


def _outputs(net: Any, shape: tuple[int, ...], seed: int = 0) -> list[Any]:
    images = np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
    outputs = net(mx.nd.array(images))
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def save_start(net: Any, shape: tuple[int, ...], folder: Path) -> None:
    mx.random.seed(0)
    # With the models' own tiny last weights, any two predictions would agree.
    net.collect_params(".*weight").setattr("init", mx.init.Xavier(factor_type="in", magnitude=4))
    net.initialize(force_reinit=True)
    _outputs(net, shape)
    net.save_parameters(str(folder / "start.params"))


def predict_and_train(
    net: Any, shape: tuple[int, ...], folder: Path, compared: int = 0, steps: int = 3
) -> dict[str, Any]:
    """Return the output of that position, from before the training."""
    net.load_parameters(str(folder / "start.params"))
    net.hybridize()
    results = {"prediction": _outputs(net, shape)[compared].asnumpy()}
    assert results["prediction"].std() > 1e-3, "the prediction is too even to compare"
    net.hybridize()  # some have another graph for training
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-4})
    for step in range(steps):
        with mx.autograd.record():
            loss: Any = sum(output.square().mean() for output in _outputs(net, shape, step))
        loss.backward()
        trainer.step(1)
        assert np.isfinite(loss.asscalar()), f"the loss of step {step} is {loss}"
    return results
